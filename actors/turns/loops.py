"""Notices a model that goes round in circles: it makes calls again, and learns nothing new."""

from collections import Counter

from events.content import Content, ToolCall
from events.regex import regex
from events.requests import ReplyCompleted
from events.runtime.routing import Listener, applies
from events.tools import RoundFinished, ToolFinished, ToolReturned
from events.turns import SteeringTaken, TurnStarted

WARN_AT, STOP_AT = 4, 8
_SLEEPS = regex(r"\bsleep \d")
_JOB_RUNS = regex(r"is still running|· Running for")

_Exchange = tuple[str, str, Content]


class Loops(Listener):
    """Any new result starts the count again, so tests may be run after each of many edits."""

    def __init__(self) -> None:
        self.tool = ""
        """The tool whose call was repeated most."""
        self.repeats = 0
        """How often that call has had the same result since a round last brought anything new."""
        self._calls: dict[str, ToolCall] = {}
        self._returned: dict[str, ToolReturned] = {}
        self._round: set[_Exchange] = set()
        self._known: set[_Exchange] = set()
        self._counts: Counter[_Exchange] = Counter()

    @applies
    def _start_again(self, _: TurnStarted | SteeringTaken) -> None:
        self.repeats, self._round, self._known, self._counts = 0, set(), set(), Counter()

    @applies
    def _gather(self, event: ReplyCompleted | ToolReturned | ToolFinished) -> None:
        match event:
            case ReplyCompleted():
                self.repeats, self._calls = 0, {call.id: call for call in event.calls}
            case ToolReturned():
                self._returned[event.call] = event
            case ToolFinished() if call := self._calls.get(event.call):
                returned = self._returned.pop(event.call, None)
                if not (returned and _is_polling(call, returned, event.elapsed_s)):
                    result = returned.content if returned else Content.inline(event.note)
                    self._round.add((call.name, call.arguments, result))

    @applies
    def _count(self, _: RoundFinished) -> None:
        made, self._round = self._round, set()
        if not made <= self._known:
            self._counts.clear()
        self._known |= made
        self._counts.update(made)
        counted = ((self._counts[exchange], exchange[0]) for exchange in made)
        self.repeats, self.tool = max(counted, default=(0, ""))


def _is_polling(call: ToolCall, returned: ToolReturned, elapsed_s: float) -> bool:
    if call.name.startswith("bash_job_"):
        return bool(_JOB_RUNS.search(returned.summary))
    return elapsed_s >= 1 and bool(_SLEEPS.search(call.arguments))
