"""The conversation, built from the log. The excerpt module picks what the model sees of it."""

from msgspec.structs import replace

from events.agents import TaskChangedFiles
from events.content import Content, Message, ResultPart, Source, TextPart, text_part
from events.history import ChatCleared, MessageDropped, SummaryAdopted, SummaryUndone, TurnsImported
from events.regex import regex
from events.requests import (
    AnswerRestarted,
    AskWithdrawn,
    ChunkReceived,
    ReplyCompleted,
    RequestFailed,
    RequestPrepared,
)
from events.rewind import ChatRewindUndone, ChatRewound, SessionBranched
from events.runtime.routing import Listener, applies
from events.tools import CallEnding, CallInspected, RoundFinished, ToolFinished, ToolReturned
from events.turns import (
    NoteAdded,
    PromptRefused,
    PromptResolved,
    SteeringTaken,
    TurnFinished,
    TurnStarted,
)
from events.workspace import CheckpointTaken
from store.views.round import Round
from store.views.turns import CallSummary, Cuts, Entry, Turn

_JOB_ID = regex(r"in the background as ([\w-]+)")
_EXIT_CODE = regex(r"\[Exit code (\d+)")
_ENDLESS_KEPT_CHARACTERS = 4000


class Conversation(Listener):
    name = "conversation"

    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self.cuts = Cuts()
        self.last_number = 0
        self._rewound: list[tuple[list[Turn], Cuts]] = []
        self._is_past_fork = False
        """Whether the open turn is not the fork's: it began in the batch where the copy ends."""
        self._request: RequestPrepared | None = None
        """The request whose reply belongs here. Events of any other are late."""
        self._unresolved_turn: int | None = None
        self._partial: list[str] = []
        self._partial_of: RequestPrepared | None = None
        self._replaced: tuple[str, RequestPrepared | None] = "", None
        self._round = Round(())
        self._pinned: list[tuple[Turn, int, int, ResultPart | TextPart]] = []
        """Each part that outlasts trimming, with its turn, its message's number and its index."""

    def pinned_parts(self) -> list[ResultPart | TextPart]:
        """The skills, task lists and subfolders' instructions that were given and not cleared."""
        cuts, turns = self.cuts, set(map(id, self.turns if self._pinned else ()))
        return [
            part
            for turn, number, index, part in self._pinned
            if id(turn) in turns and number > cuts.cleared_through
            if cuts.dropped.isdisjoint({(number, None), (number, index)})
        ]

    def last_answer(self) -> Content | None:
        """The model's latest text, also if it was cut short."""
        entries = (entry for turn in reversed(self.turns) for entry in reversed(turn.entries))
        parts = (
            part
            for entry in entries
            if entry.message.role == "assistant"
            for part in entry.message.parts
        )
        return next((part.content for part in parts if isinstance(part, TextPart)), None)

    def entries_after(self, last: Entry) -> list[Entry] | None:
        """What was added since `last`. None if `last` is no longer in the conversation."""
        added: list[Entry] = []
        for turn in reversed(self.turns):
            for entry in reversed(turn.entries):
                if entry.number <= last.number:
                    return added[::-1] if entry is last else None
                added.append(entry)
        return None

    @applies
    def _open_prompt(self, event: TurnStarted | SteeringTaken) -> None:
        if isinstance(event, TurnStarted):
            self.turns.append(Turn(event.turn, self.cuts))
        # The typed text stands in, should the turn end before it is resolved.
        self._add(Message("user", (text_part(event.text, Source("typed", turn=event.turn)),)))
        self._unresolved_turn = event.turn

    @applies
    def _resolve_prompt(self, event: PromptResolved | PromptRefused) -> None:
        if event.turn == self._unresolved_turn:
            self._unresolved_turn = None
            self.last_number = self.turns[-1].entries.pop().number - 1
            self._add(Message("user", event.parts if isinstance(event, PromptResolved) else ()))

    @applies
    def _add_note(self, event: NoteAdded) -> None:
        if not self.turns or self.turns[-1].outcome:  # A command adds it between two turns.
            self.turns.append(Turn(0, self.cuts, outcome="answered"))
        self._add(Message("user", event.parts))
        for index, part in enumerate(event.parts):
            # What a `SessionStart` hook says belongs to no turn, and holds for all.
            if isinstance(part, TextPart) and part.source.kind == "hook" and not part.source.turn:
                self._pinned.append((self.turns[-1], self.last_number, index, part))

    @applies
    def _await_reply(self, event: RequestPrepared | AskWithdrawn) -> None:
        if isinstance(event, RequestPrepared):
            self._request = event if event.purpose == "turn" else self._request
        elif self._request and event.ask == self._request.ask:
            self._request = None

    @applies
    def _note_chunk(self, event: ChunkReceived) -> None:
        if event.text and self._is_awaited(event.request):
            # A retry's text replaces the failed attempt's only once there is some.
            if self._partial_of is not self._request:
                self._replaced = "".join(self._partial), self._partial_of
                self._partial, self._partial_of = [], self._request
            self._partial.append(event.text)

    @applies
    def _restart_answer(self, event: AnswerRestarted) -> None:
        if self._is_awaited(event.request) and self._partial_of is self._request:
            # That was reasoning, so it does not replace the failed attempt's text after all.
            text, self._partial_of = self._replaced
            self._partial = [text]

    @applies
    def _shorten_endless(self, failed: RequestFailed) -> None:
        if failed.failure.kind == "endless" and self._is_awaited(failed.request):
            self._partial = ["".join(self._partial)[:_ENDLESS_KEPT_CHARACTERS], " […]"]

    @applies
    def _add_reply(self, reply: ReplyCompleted) -> None:
        if self._is_awaited(reply.request):
            self._request, self._partial = None, []
            self._round = Round(reply.calls)
            self._add(Message("assistant", reply.parts))

    @applies
    def _note_result(self, event: CallEnding) -> None:
        if self._round.calls:
            self._round.take(event, self.turns[-1].number)

    @applies
    def _summarise_call(
        self, event: CallInspected | CheckpointTaken | TaskChangedFiles | CallEnding
    ) -> None:
        if event.call not in self._round.calls:
            return
        summary = self.turns[-1].call_summaries.setdefault(event.call, CallSummary())
        match event:
            case CallInspected():
                summary.access, summary.subject = event.plan.access, event.plan.subject
            case CheckpointTaken(by="command"):
                summary.changed = tuple(file.path for file in event.files)
            case TaskChangedFiles():
                summary.changed = event.paths
            case ToolReturned(outcome="error") if found := _EXIT_CODE.findall(event.summary):
                summary.status = f"exit {found[-1]}"
            case ToolReturned(outcome="ok") if "in the background" in event.summary:
                summary.status = "left running"
                summary.job = "".join(_JOB_ID.findall(event.summary)[:1])
            case ToolFinished():
                summary.outcome = event.outcome

    @applies
    def _close_round(self, _: RoundFinished | TurnFinished) -> None:
        if self._round.calls:
            message = self._round.message(self.turns[-1].number)
            self._add(message)
            for index, part in enumerate(message.parts):
                match part:
                    case TextPart() | ResultPart(tool="load_skill" | "todo_write", failed=False):
                        self._pinned.append((self.turns[-1], self.last_number, index, part))
            self._round = Round(())

    @applies
    def _close_turn(self, event: TurnFinished) -> None:
        if self._partial_of and (text := "".join(self._partial)).strip():
            source = Source("model", self._partial_of.model.label, event.turn)
            self._add(Message("assistant", (text_part(text, source),)))
        self._request, self._partial, self._partial_of = None, [], None
        self._unresolved_turn = None
        self.turns[-1].outcome = event.outcome
        if self._is_past_fork:
            self._is_past_fork = False
            self._go_back_before(event.turn)

    @applies
    def _import(self, event: TurnsImported) -> None:
        for number, turn in enumerate(event.turns, 1):
            self.turns.append(Turn(number, self.cuts, outcome=turn.outcome))
            for message in turn.messages:
                self._add(message)

    @applies
    def _cut(self, event: ChatCleared | SummaryAdopted | SummaryUndone | MessageDropped) -> None:
        cuts = self.cuts
        match event:
            case ChatCleared():
                self.cuts = Cuts(cleared_through=self.last_number)
            case SummaryAdopted():
                self.cuts = replace(cuts, summaries=(*cuts.summaries, event))
            case SummaryUndone():
                self.cuts = replace(cuts, summaries=cuts.summaries[:-1])
            case MessageDropped():
                self.cuts = replace(cuts, dropped=cuts.dropped | {(event.message, event.part)})

    @applies
    def _go_back(self, event: ChatRewound | ChatRewindUndone | SessionBranched) -> None:
        match event:
            case ChatRewound():
                self._rewound.append((self.turns[:], self.cuts))
                self._go_back_before(event.turn)
            case ChatRewindUndone() if self._rewound:
                self.turns, self.cuts = self._rewound.pop()
            case SessionBranched() if event.turn and self.turns:
                self._is_past_fork = self.turns[-1].outcome is None
                if not self._is_past_fork:
                    self._go_back_before(event.turn + 1)

    def _go_back_before(self, number: int) -> None:
        for index, turn in enumerate(self.turns):
            if turn.number >= number:
                self.turns, self.cuts = self.turns[:index], turn.cuts_before
                return

    def _is_awaited(self, request: int) -> bool:
        return self._request is not None and self._request.request == request

    def _add(self, message: Message) -> None:
        if message.parts:
            self.last_number += 1
            self.turns[-1].entries.append(Entry(self.last_number, self.turns[-1].number, message))
