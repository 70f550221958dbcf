"""Tool calls as an editor shows them: a title, a status, and a diff or the output."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from msgspec.structs import astuple

from actors.renderer.sub_agents import as_shown
from actors.world.capture import head_and_tail
from events.base import Record
from events.content import Content, ToolCall
from events.requests import ReplyCompleted
from events.text import fenced, visible
from events.tools import (
    CallInspected,
    Plan,
    SideRoundStarted,
    ToolFinished,
    ToolReturned,
    ToolStarted,
)
from troupe.clients.acp.updates import (
    CallAnnounced,
    CallChanged,
    CallStatus,
    CallText,
    Diff,
    Location,
    Text,
)

_OUTPUT_BYTES = 16_000
_HUNK = re.compile(r"^@@ -\S+ \+(\d+).*\n", re.MULTILINE)
_KINDS = {
    "read": ("read_file", "list_files"),
    "edit": ("edit_file", "write_file"),
    "search": ("search_local", "recall", "memory_search"),
    "execute": ("bash_exec",),
    "fetch": ("web_search", "web_scraper", "http_request", "wolfram_alpha"),
    "think": ("task", "todo_write"),
}
_KIND_OF_TOOL = {tool: kind for kind, tools in _KINDS.items() for tool in tools}


@dataclass
class _Call:
    id: str
    """For the editor. A model may use its own id again in a later turn."""
    asked: ToolCall
    agent: int
    plan: Plan | None = None
    returned: ToolReturned | None = None
    is_announced: bool = False

    @property
    def title(self) -> str:
        subject = self.plan.subject if self.plan else ""
        is_command = self.plan and self.plan.access == "command"
        title = subject if is_command else f"{self.asked.name} {subject}"
        return visible(f"#{self.agent} {title}" if self.agent else title).strip()

    def as_update(self, status: CallStatus, output: str = "") -> CallChanged:
        hunks = list(_hunks(self.plan)) if self.plan and status != "failed" else []
        path = self.plan.path if self.plan else ""
        return CallChanged(
            self.id,
            self.title,
            _KIND_OF_TOOL.get(self.asked.name, "other"),
            status,
            tuple(diff for _, diff in hunks) or ((CallText(Text(output)),) if output else ()),
            (Location(path, hunks[0][0] if hunks else None),) if path else (),
            _parsed(self.asked.arguments) if status == "pending" else None,
        )


class Calls:
    def __init__(self, read_text: Callable[[Content], str]) -> None:
        self._read_text = read_text
        self._open: dict[str, _Call] = {}

    def waiting(self, name: str) -> CallChanged | None:
        """The call with this id in the log, if the editor shows it."""
        call = self._open.get(name)
        return call.as_update("pending") if call and call.is_announced else None

    def show(self, record: Record) -> Iterator[CallChanged]:
        match event := record.event:
            case ReplyCompleted() | SideRoundStarted():
                for index, asked in enumerate(event.calls):
                    self._open[asked.id] = _Call(f"call-{record.seq}-{index}", asked, record.agent)
            case CallInspected() if call := self._open.get(event.call):
                call.plan = event.plan
                yield from _told(call, record, call.as_update("pending"))
            case ToolStarted() if call := self._open.get(event.call):
                yield from _told(call, record, call.as_update("in_progress"))
            case ToolReturned() if call := self._open.get(event.call):
                call.returned = event
            case ToolFinished() if call := self._open.pop(event.call, None):
                text = self._read_text(call.returned.content) if call.returned else event.note
                output = fenced(head_and_tail(text, _OUTPUT_BYTES)) if text.strip() else ""
                status: CallStatus = "completed" if event.outcome == "ok" else "failed"
                yield from _told(call, record, call.as_update(status, output))


def _told(call: _Call, record: Record, update: CallChanged) -> Iterator[CallChanged]:
    if call.is_announced:
        yield update
    elif as_shown(record):
        call.is_announced = True
        yield CallAnnounced(*astuple(update))


def _parsed(arguments: str) -> object:
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(arguments)
    return None


def _hunks(plan: Plan) -> Iterator[tuple[int, Diff]]:
    """Each hunk with its first line's number. The logged diff is masked, and the file is not."""
    header, *rest = _HUNK.split(plan.diff)
    is_new = header.startswith("--- /dev/null\n")
    for start, body in zip(rest[::2], rest[1::2], strict=True):
        lines = re.findall(r"(?m)^([-+ ])(.*)(\n\\ No newline.*)?", body)
        old, new = (
            visible(
                "".join(text + "\n" * (not cut) for sign, text, cut in lines if sign != left_out)
            )
            for left_out in "+-"
        )
        yield int(start), Diff(plan.path, None if is_new else old, new)
