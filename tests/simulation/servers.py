"""An MCP server that starts late, changes its tools, answers slowly and dies."""

from contextlib import asynccontextmanager

import trio

from actors.tools.base import Output
from actors.tools.mcp.offers import Offers, Resource, ServerPrompt
from events.content import ToolSpec

SETTINGS = "mcpServers: {s: {command: never-run}}\n"
LINES = ("/mcp__s__review", "/mcp__s__none", "/mcp update", "/mcp reload", "do with @s:notes://a")


class Server:
    def __init__(self, rng):
        self.rng, self.changes = rng, 0

    @asynccontextmanager
    async def open_session(self, *_):
        await trio.sleep(self.rng.choice([0.1, 0.1, 30, 200]) * self.rng.random())
        yield self

    async def listen(self):
        pass

    async def wait_for_change(self):
        await (trio.sleep(self.rng.random() * 20) if self.changes < 3 else trio.sleep_forever())
        self.changes += 1

    async def list_offers(self):
        tool = ToolSpec(f"tool{self.changes}", '{"type":"object","properties":{}}')
        return Offers((tool,), (ServerPrompt("review", "", ()),), instructions="Take care.")

    async def get_prompt(self, name, values):
        return await self._answer(Output("review it"))

    async def read_resource(self, uri):
        return await self._answer(Resource("a note"))

    async def _answer(self, answer):
        await trio.sleep(self.rng.choice([0.1, 5, 300]) * self.rng.random())
        if self.rng.random() < 0.2:
            raise ConnectionError
        return answer
