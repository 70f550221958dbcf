"""What one session did: its turns, requests, calls and changes, each with its start and end."""

from dataclasses import dataclass, field

from events.base import Record
from events.content import Content, Part, TextPart, ToolCall
from events.mcp import ResourceWanted, ServerPromptFetched, ServerToolsListed
from events.references import ReferencesRead
from events.requests import ReplyCompleted, RequestSent
from events.session import AgentStarted, LogStarted, SessionOpened
from events.tools import (
    ApprovalNeeded,
    CallInspected,
    FileBackedUp,
    Plan,
    StepJudged,
    ToolFinished,
    ToolReturned,
    ToolStarted,
)
from events.turns import TurnFinished, TurnStarted
from events.workspace import CheckpointTaken
from store.errors import TroupeError, explain
from store.readable.audit import Audit, AuditedRequest
from store.readable.connections import AuditedConnection, fetched_from, note_connection
from store.readable.parts import RequestPart, request_parts
from store.sessions import Session

MAIN_AGENT = "troupe"


@dataclass
class ExportedTurn:
    record: Record
    number: int
    agent_name: str
    prompt: str
    parent: "Call | None"
    """The `task` call that started its agent."""
    ended: float | None = None
    outcome: str = "unfinished"


@dataclass
class Exchange:
    """A request that was sent, and its reply."""

    request: AuditedRequest
    turn: ExportedTurn | None
    new_pieces: list[int]
    """Those that the session had not yet sent to this model at this endpoint."""
    ended: float | None = None
    reply: tuple[Part, ...] = ()
    finish: str = ""


@dataclass
class Call:
    record: Record
    """The reply that asked for it."""
    asked: ToolCall
    exchange: Exchange
    mcp_server: str
    plan: Plan | None = None
    started: float | None = None
    ended: float | None = None
    outcome: str = "not started"
    result: Content | None = None
    steps: list[tuple[float, str, str]] = field(default_factory=list)
    """The further hosts that it was led to: when, which, and the outcome if it got no further."""


class Activity:
    """Give it the records that the session itself made, and none that it inherited."""

    def __init__(self, session: Session, audit: Audit, servers: dict[str, str]) -> None:
        self.source = session
        """Whose files are read: the session's own, or those of a fork that holds a copy."""
        self.audit = audit
        self.servers = servers
        """The MCP server of each tool."""
        self.id = session.id
        self.origin = ""
        self.folder = ""
        self.problem = ""
        """Why this may not be all that the session did."""
        self.is_open = False
        self.heads: dict[str, int] = {}
        """Each hash that was once the log's head, with its event's number."""
        self.started: float | None = None
        self.ended: float | None = None
        self.turns: list[ExportedTurn] = []
        self.exchanges: dict[int, Exchange] = {}
        self.calls: dict[str, Call] = {}
        self.connections: dict[str, AuditedConnection] = {}
        self.fetches: list[tuple[float, str, str]] = []
        """When, by which way and from where the user's references and MCP prompts were fetched."""
        self.changes: list[tuple[Record, str]] = []
        """Checkpoints and backups, each with the working folder of its time."""
        self._open_turns: dict[int, ExportedTurn] = {}
        self._agents: dict[int, tuple[str, Call | None]] = {}
        self._sent_pieces: dict[tuple[str, str], set[int]] = {}

    @property
    def head(self) -> str:
        return next(reversed(self.heads), "")

    @property
    def events(self) -> int:
        return self.heads.get(self.head, 0)

    def apply(self, record: Record) -> None:
        self.started, self.ended = self.started or record.time, record.time
        if request := self.audit.apply(record):
            self._note_request(request, record)
        note_connection(self.connections, record)
        match event := record.event:
            case LogStarted() | SessionOpened():
                self.folder = event.folder
            case ReferencesRead() | ResourceWanted() | ServerPromptFetched():
                self.fetches += [(record.time, *place) for place in fetched_from(event)]
            case ServerToolsListed():
                self.servers = {tool.spec.name: tool.server for tool in event.tools}
            case AgentStarted():
                name = event.kind.name if event.kind else f"agent {record.agent}"
                self._agents[record.agent] = name, self.calls.get(event.call)
            case TurnStarted():
                name, parent = self._agents.get(record.agent, (MAIN_AGENT, None))
                self.turns.append(ExportedTurn(record, event.turn, name, event.text, parent))
                self._open_turns[record.agent] = self.turns[-1]
            case TurnFinished() if turn := self._open_turns.pop(record.agent, None):
                turn.ended, turn.outcome = record.time, event.outcome
            case CheckpointTaken(by="private shell"):
                pass
            case CheckpointTaken() | FileBackedUp():
                self.changes.append((record, self.folder))
            case CallInspected() | ToolStarted() | ToolReturned() | ToolFinished():
                self._note_call(event.call, record)
            case ApprovalNeeded() | StepJudged():
                self._note_call(event.call, record)

    def _note_request(self, request: AuditedRequest, record: Record) -> None:
        prepared, event = request.prepared, record.event
        if isinstance(event, RequestSent):
            sent = self._sent_pieces.setdefault((prepared.model.label, prepared.url), set())
            numbers = self.audit.pieces.numbers(prepared.request)
            new = list(dict.fromkeys(number for number in numbers if number not in sent))
            sent.update(new)
            turn = self._open_turns.get(request.record.agent)
            self.exchanges[prepared.request] = Exchange(request, turn, new)
        elif exchange := self.exchanges.get(prepared.request):
            exchange.ended = exchange.ended or record.time
            if isinstance(event, ReplyCompleted):
                exchange.reply, exchange.finish = event.parts, event.finish
                for call in event.calls:
                    server = self.servers.get(call.name, "")
                    self.calls[call.id] = Call(record, call, exchange, server)

    def _note_call(self, call_id: str, record: Record) -> None:
        if not (call := self.calls.get(call_id)) or call.ended:
            return
        match event := record.event:
            case CallInspected():
                call.plan = event.plan
            case ToolStarted():
                call.started, call.outcome = record.time, "unfinished"
            case ApprovalNeeded():
                call.steps.append((record.time, event.plan.host, "unanswered"))
            case StepJudged() if call.steps:
                call.steps[-1] = (*call.steps[-1][:2], "refused" if event.is_refused else "")
            case ToolReturned():
                call.result = event.content
            case ToolFinished():
                call.ended, call.outcome = record.time, event.outcome
                call.result = Content.inline(event.note) if event.note else call.result

    def read_blob(self, name: str) -> bytes:
        """A lost blob reads as empty and becomes the problem, so that it hides nothing else."""
        try:
            return self.audit.read_blob(name)
        except (TroupeError, OSError) as error:
            self.problem = self.problem or explain(error)
            return b""

    def text_of(self, content: Content) -> str:
        if not content.blob:
            return content.text
        return self.read_blob(content.blob).decode(errors="replace")

    def new_parts(self, exchange: Exchange) -> list[RequestPart]:
        pieces = [self.audit.pieces.pieces[number] for number in exchange.new_pieces]
        return request_parts(pieces, self.read_blob)

    def answer(self, exchange: Exchange) -> str:
        said = (part.content for part in exchange.reply if isinstance(part, TextPart))
        return "".join(map(self.text_of, said))
