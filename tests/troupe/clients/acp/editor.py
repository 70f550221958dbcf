"""An editor made of the official SDK, which checks all that troupe sends against the schema.

`schema/` holds `schema/v1/schema.json` of `@agentclientprotocol/sdk` 2.14.0, unchanged, with its
Apache licence.
"""

import asyncio
import json
from contextlib import asynccontextmanager
from functools import cache, wraps
from pathlib import Path

import acp
from acp.connection import StreamDirection
from acp.schema import AllowedOutcome, DeniedOutcome, RequestPermissionResponse, TextContentBlock
from jsonschema import Draft202012Validator

from tests.kit.user import TIMEOUT_S, TROUPE

_DEFINITIONS = json.loads((Path(__file__).parent / "schema/schema.json").read_text())["$defs"]


@cache
def _validator(method, is_result):
    (name,) = (
        ["Error"]
        if method is None
        else (
            name
            for name, definition in _DEFINITIONS.items()
            if definition.get("x-method") == method and name.endswith("Response") == is_result
        )
    )
    return Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": _DEFINITIONS})


def check_message(message, methods_by_id):
    assert message["jsonrpc"] == "2.0"
    if "method" in message:
        _validator(message["method"], False).validate(message["params"])
    elif "error" in message:
        _validator(None, False).validate(message["error"])
    else:
        _validator(methods_by_id[message["id"]], True).validate(message["result"])


def on_asyncio(test):
    """The SDK does not run on trio."""

    @wraps(test)
    def run(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), TIMEOUT_S))

    return run


class Editor:
    def __init__(self, user):
        self.folder = str(user.folder)
        self.answers = []
        """For each request to come: an option's id, or a coroutine function that gives one."""
        self.received, self.methods_by_id = [], {}
        self.parsed = 0
        self._start = 0

    def observe(self, event):
        if event.direction == StreamDirection.INCOMING:
            self.received.append(event.message)
        elif "method" in event.message and "id" in event.message:
            self.methods_by_id[event.message["id"]] = event.message["method"]

    async def session_update(self, session_id, update, **_):
        self.parsed += 1

    async def request_permission(self, session_id, tool_call, options, **_):
        answer = self.answers.pop(0)
        chosen = answer if isinstance(answer, str) else await answer()
        return RequestPermissionResponse(
            outcome=AllowedOutcome(outcome="selected", option_id=chosen)
            if chosen
            else DeniedOutcome(outcome="cancelled")
        )

    async def new(self, **options):
        opened = await self.agent.new_session(**{"cwd": self.folder} | options)
        self.id = opened.session_id
        return opened

    async def load(self, session_id):
        self.id, self._start = session_id, len(self.received)
        return await self.agent.load_session(cwd=self.folder, session_id=session_id)

    async def prompt(self, *blocks):
        """Gives the stop reason. `updates` and `asked` then hold only what this prompt caused."""
        self._start = len(self.received)
        blocks = [
            TextContentBlock(type="text", text=block) if isinstance(block, str) else block
            for block in blocks
        ]
        return (await self.agent.prompt(session_id=self.id, prompt=blocks)).stop_reason

    async def until(self, holds):
        while not holds():
            await asyncio.sleep(0.01)

    def _params(self, method, start):
        return [m["params"] for m in self.received[start:] if m.get("method") == method]

    def updates(self, *kinds, ever=False):
        told = (p["update"] for p in self._params("session/update", 0 if ever else self._start))
        return [update for update in told if not kinds or update["sessionUpdate"] in kinds]

    def text(self, kind="agent_message_chunk"):
        return "".join(update["content"]["text"] for update in self.updates(kind))

    @property
    def calls(self):
        return self.updates("tool_call", "tool_call_update")

    @property
    def asked(self):
        return self._params("session/request_permission", self._start)


@asynccontextmanager
async def open_editor(user, *flags, status=0):
    """troupe starts outside the project, as an editor may start it."""
    editor, environment = Editor(user), {"TROUPE_PERMISSION": "ask"} | user.env
    async with acp.spawn_agent_process(
        editor,
        TROUPE,
        *(flags or ["acp"]),
        env=environment,
        cwd=Path(__file__).parent,
        observers=[editor.observe],
        transport_kwargs={"stderr": asyncio.subprocess.PIPE},
    ) as (editor.agent, editor.process):
        await editor.agent.initialize(protocol_version=1)
        yield editor
        editor.process.stdin.close()
        assert await editor.process.wait() == status
        assert await editor.process.stderr.read() == b""
    for message in editor.received:
        check_message(message, editor.methods_by_id)
    assert editor.parsed == len(editor.updates(ever=True)), "the SDK refused an update"
    assert editor.answers == []
