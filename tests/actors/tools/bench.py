"""Calls tools as the runner does, without a session around them."""

import json
import os

import trio

from actors.tools.arguments import parse_arguments
from actors.tools.base import SessionResources, ToolContext
from actors.tools.seen import learn
from actors.tools.table import TOOLS
from actors.world.capture import Capture
from events.sandbox import SandboxProbed
from events.settings import Settings
from store.config.deny import DenyList
from store.config.secrets import Secrets
from store.memory.folder import Memory
from store.views.harness import Harness


class NoSandbox:
    async def probe(self):
        return SandboxProbed(problem="There is no session.")


class Bench:
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder = folder.resolve()
        self.capture = Capture()
        self.seen = {}
        self.backups = []
        self.during_backup = lambda: None
        self.memory = Memory(folder.with_name("vault"))
        self.context = ToolContext(
            self.folder,
            os.environ,
            self.seen,
            self.capture.feed,
            self._back_up,
            self.memory,
            None,
            Harness(),
            Settings(),
            None,
            trio.Event(),
            SessionResources(None, lambda transient: None, NoSandbox(), None),
            Secrets({}),
            DenyList((), self.folder, ""),
            lambda line: None,
        )

    def put(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    async def inspect(self, name, **arguments):
        tool = TOOLS[name]
        return await tool.inspect(parse_arguments(tool, json.dumps(arguments)), self.context)

    async def call(self, name, plan=None, **arguments):
        tool = TOOLS[name]
        plan = plan or await self.inspect(name, **arguments)
        output = await tool.run(parse_arguments(tool, json.dumps(arguments)), plan, self.context)
        learn(self.seen, output.seen, output.unread)
        return output

    async def _back_up(self, path, before, after):
        assert (path.read_bytes() if path.exists() else None) == before
        self.backups.append((path, before, after))
        self.during_backup()
