"""The full transcript, including what summaries, `/clear` and `/rewind` removed."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from typing import BinaryIO

from events.base import Event, Record
from events.content import CallPart, MediaPart, Part, ResultPart, TextPart
from events.history import MessageDropped, SummaryAdopted
from events.rewind import SessionBranched
from events.session import AgentFinished, AgentStarted
from events.text import fenced, one_line, printable
from events.turns import TurnFinished, TurnStarted
from events.units import format_bytes
from replay.export.marks import mark_of
from store.readable.connections import AuditedConnection, by_target, note_connection
from store.sessions import Session
from store.views.conversation import Conversation
from store.views.turns import Entry

_HEADING = re.compile(r"--- @.* ---\n")
_LABEL_COLUMNS = 200


def write_markdown(session: Session, file: BinaryIO) -> None:
    file.write(f"# Session {session.id}\n".encode())
    for block in _MarkdownWriter(session).blocks():
        file.write(f"\n{printable(block).rstrip()}\n".encode())


class _MarkdownWriter:
    def __init__(self, session: Session, name: str = "") -> None:
        self._session = session
        self._name = name
        """A sub-agent's, such as `explore #1`. It is empty for the main agent."""
        self._sub_agents: dict[int, _MarkdownWriter] = {}
        self._ending = "It had not finished."
        self._conversation = Conversation()
        self._typed: dict[int, str] = {}
        self._written_entry = self._written_turn = 0
        self._speaker = ""
        self._connections: dict[str, AuditedConnection] = {}

    def blocks(self) -> Iterator[str]:
        for record in self._session.reader().records():
            note_connection(self._connections, record)
            if record.agent:
                yield from self._follow_sub_agent(record)
            if not record.concerns(0):
                continue
            event = record.event
            if mark := self._mark(event):
                # A turn that began after the fork's last is still in the conversation here.
                if not (isinstance(event, SessionBranched) and event.turn):
                    yield from self._unwritten()
                yield from ("---", mark, "---")
                self._speaker = ""
            self._conversation.hear(record)
            if isinstance(event, TurnStarted):
                self._typed[event.turn] = event.text
            elif isinstance(event, TurnFinished):
                yield from self._unwritten()
                yield from self._hosts(is_last=False)
                if event.outcome != "answered" and event.turn == self._written_turn:
                    yield f"*Turn {event.turn} {event.outcome}.* {event.reason}"
        yield from self._unwritten()
        for writer in self._sub_agents.values():
            yield writer._quoted()
        yield from self._hosts(is_last=True)

    def _follow_sub_agent(self, record: Record) -> Iterator[str]:
        """Each is written in one piece when it ends: after its call, and before the result."""
        event = record.event
        if isinstance(event, AgentStarted):
            name = f"{event.kind.name if event.kind else ''} #{record.agent}".strip()
            self._sub_agents[record.agent] = _MarkdownWriter(self._session, name)
        if not (writer := self._sub_agents.get(record.agent)):
            return
        writer._conversation.hear(record)
        if isinstance(event, TurnFinished):
            is_whole = event.outcome == "answered"
            writer._ending = "" if is_whole else f"It ended as {event.outcome}. {event.reason}"
        elif isinstance(event, AgentFinished):
            yield from self._unwritten()
            yield self._sub_agents.pop(record.agent)._quoted()

    def _quoted(self) -> str:
        blocks = f"### Sub-agent {self._name}", *self._unwritten(), self._ending
        lines = "\n\n".join(block.rstrip() for block in blocks if block).splitlines()
        return "\n".join(f"> {line}" if line else ">" for line in lines)

    def _hosts(self, *, is_last: bool) -> Iterator[str]:
        """A background job's connection may outlast its turn, and is told when it has ended."""
        due = [
            self._connections.pop(name)
            for name, each in list(self._connections.items())
            if is_last or each.closed or each.outcome == "refused"
        ]
        for target, group in by_target(due).items():
            outcomes = Counter(each.outcome for each in group).items()
            sizes = [each.traffic for each in group if each.traffic]
            sent, received = (format_bytes(sum(size[side] for size in sizes)) for side in (0, 1))
            least = "at least " * (len(sizes) < len(group))
            yield (
                f"*Connections to `{target}`: {', '.join(f'{n} {word}' for word, n in outcomes)};"
                f" {least}{sent} sent, {received} received.*"
            )

    def _mark(self, event: Event) -> str:
        if isinstance(event, SummaryAdopted):
            summary = fenced(self._session.blobs.get_text(event.content))
            return f"*{event.kind.title()}: a summary replaces earlier messages.*\n\n{summary}"
        # Messages have no numbers here, so a `/drop` would point at nothing.
        words = "" if isinstance(event, MessageDropped) else mark_of(event)
        return words and f"*{words}*"

    def _unwritten(self) -> Iterator[str]:
        turns = reversed(self._conversation.turns)
        newest_first = (entry for turn in turns for entry in reversed(turn.entries))
        fresh = list(takewhile(lambda entry: entry.number > self._written_entry, newest_first))
        for entry in reversed(fresh):
            self._written_entry = entry.number
            yield from self._headings(entry)
            for part in entry.message.parts:
                yield from self._part(part)

    def _headings(self, entry: Entry) -> Iterator[str]:
        if entry.turn and entry.turn != self._written_turn and not self._name:
            self._written_turn, self._speaker = entry.turn, ""
            yield f"## Turn {entry.turn}"
        is_round = isinstance(entry.message.parts[0], ResultPart)
        if not is_round and entry.message.role != self._speaker:
            self._speaker = entry.message.role
            title = self._speaker.title()
            yield f"#### {title.replace('User', 'Task')}" if self._name else f"### {title}"

    def _part(self, part: Part) -> Iterator[str]:
        get_text = self._session.blobs.get_text
        kind, name = part.source.kind, part.source.name.removeprefix("paste:")
        label = one_line(f"{kind} {name}".strip(), _LABEL_COLUMNS)
        match part:
            case CallPart():
                yield f"Call of `{part.call.name}`:\n\n{fenced(part.call.arguments, 'json')}"
            case ResultPart():
                outcome = "Error from" if part.failed else "Result of"
                yield f"{outcome} `{part.tool}`:\n\n{fenced(get_text(part.content))}"
            case MediaPart():
                yield f"*{label}: {part.media_type}, {format_bytes(part.content.size_bytes)}*"
            case TextPart() if part.source.kind in ("typed", "model"):
                yield get_text(part.content)
            case TextPart() if _HEADING.fullmatch(part.content.text):
                pass  # The label of the text that follows says the same.
            case TextPart():
                if part.source.kind == "rewrite" and self._written_turn in self._typed:
                    yield self._typed.pop(self._written_turn)
                yield f"*{label}:*\n\n{fenced(get_text(part.content))}"
