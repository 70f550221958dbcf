"""The checkpoints that a session has taken of its folder."""

from events.commands import CommandIssued
from events.history import TurnsImported
from events.rewind import SessionBranched
from events.runtime.routing import Listener, applies
from events.session import SessionOpened
from events.shell import ShellReturned
from events.turns import TurnFinished
from events.workspace import CheckpointTaken, HeadSeen, Snapshot, WorkspaceTracked


class Checkpoints(Listener):
    name = "checkpoints"

    def __init__(self) -> None:
        self.is_on = False
        self.taken: list[CheckpointTaken] = []
        """All of the session's checkpoints, those from another folder or machine included."""
        self.own_from = 0
        """The index in `taken` from which they describe the present folder."""
        self.turn = 1
        """The running turn or, between two turns, the next one."""
        self.lacks_private_changes = False
        """Whether the next checkpoint may be the first to see what a cut-off `!!` did."""
        self._is_private_unseen = False
        self._folder = ""

    @property
    def latest(self) -> Snapshot | None:
        return self.taken[-1].after if len(self.taken) > self.own_from else None

    def after_turn(self, turn: int) -> Snapshot | None:
        """The files as they were when that turn ended. Turn 0 gives the session's first files."""
        earlier = (each.after for each in reversed(self.taken) if each.turn <= turn)
        return next(earlier, self.taken[0].after if self.taken and not turn else None)

    @applies
    def _track(self, event: WorkspaceTracked | CheckpointTaken) -> None:
        if isinstance(event, WorkspaceTracked):
            self.is_on = not event.problem
        else:
            self.taken.append(event)

    @applies
    def _track_private(
        self, event: CommandIssued | ShellReturned | SessionOpened | CheckpointTaken | HeadSeen
    ) -> None:
        match event:
            case CommandIssued(name="!!") if event.arguments:
                self._is_private_unseen = True
            case ShellReturned() if self.is_on:
                self._is_private_unseen = False
            case SessionOpened():
                self.lacks_private_changes |= self._is_private_unseen
                self._is_private_unseen = False
            case CheckpointTaken() | HeadSeen():
                self.lacks_private_changes = False

    @applies
    def _count_turns(self, event: TurnFinished | TurnsImported) -> None:
        if not self.record.agent:
            self.turn = 1 + (event.turn if isinstance(event, TurnFinished) else len(event.turns))

    @applies
    def _note_move(self, event: SessionOpened | SessionBranched) -> None:
        folder = event.folder if isinstance(event, SessionOpened) else self._folder
        if folder != self._folder or (isinstance(event, SessionBranched) and event.is_foreign):
            self._folder, self.own_from = folder, len(self.taken)
