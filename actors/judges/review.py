"""The state of one review: who is still to judge, and the present judge's own conversation."""

from actors.judges.replies import Reviewer, read_roster
from events.checks import ReviewFinished, ReviewWanted, VerdictGiven
from events.content import Message
from events.requests import ModelAsked, ReplyCompleted
from events.runtime.routing import Listener, applies
from events.tools import CallEnding, SideRoundFinished, ToolFinished, ToolReturned
from events.turns import TurnStarted, TurnStopping
from store.views.round import Round


class Review(Listener):
    def __init__(self) -> None:
        self.returns = 0
        """How often the judges have sent this turn's answer back."""
        self._begin(ReviewWanted(0))

    @applies
    def _begin(self, wanted: ReviewWanted) -> None:
        self.turn = wanted.turn
        """0 while no review is open."""
        self.ask = ""
        self.is_picking = True
        self.waiting: list[Reviewer] = []
        """The judges that have given no verdict yet. The first of them is at work."""
        self.verdicts: list[VerdictGiven] = []
        self.exchange: list[Message] = []
        """The working judge's calls and their results."""
        self._round = Round(())

    @property
    def rounds(self) -> int:
        return len(self.exchange) // 2

    @applies
    def _end(self, event: TurnStarted | ReviewFinished | TurnStopping) -> None:
        self.turn = 0
        self.returns = (
            self.returns + bool(event.objections) if isinstance(event, ReviewFinished) else 0
        )

    @applies
    def _track(
        self,
        event: ModelAsked | ReplyCompleted | CallEnding | SideRoundFinished | VerdictGiven,
    ) -> None:
        if not self.turn:
            return
        match event:
            case ModelAsked(purpose="judge-roster" | "judge"):
                self.ask, self.is_picking = event.ask, event.purpose == "judge-roster"
            case ReplyCompleted(ask=self.ask) if self.is_picking:
                self.waiting = read_roster(event.text)
            case ReplyCompleted(ask=self.ask) if event.calls:
                self.exchange.append(Message("assistant", event.parts))
                self._round = Round(event.calls)
            case ToolReturned() | ToolFinished():
                self._round.take(event, self.turn)
            case SideRoundFinished(ask=self.ask):
                self.exchange.append(self._round.message(self.turn, with_media=False))
            case VerdictGiven():
                self.verdicts.append(event)
                self.waiting, self.exchange = self.waiting[1:], []
