"""The files that a run changed, from its checkpoints and from the edits of tools."""

from collections import defaultdict
from pathlib import PurePosixPath

from events.commands import CommandIssued
from events.runtime.routing import Listener, applies
from events.session import SessionOpened
from events.shell import SHELL_COMMANDS
from events.tools import CallInspected, FileBackedUp, Plan, ToolFinished, ToolStarted
from events.workspace import CheckpointTaken, WorkspaceTracked


class ChangedFiles(Listener):
    def __init__(self) -> None:
        self.is_complete = True
        """Whether every change that checkpoints count is known to be listed."""
        self._folder = ""
        self._is_tracked = False
        self._has_run_commands = False
        self._steps: defaultdict[str, list[str]] = defaultdict(list)
        """For each path, how each checkpoint found it changed."""
        self._plans: dict[str, Plan] = {}
        self._edits: defaultdict[str, list[str]] = defaultdict(list)
        """For each running call, the paths that it is about to write."""

    @property
    def paths(self) -> list[str]:
        """Without the files that came and went."""
        return sorted(
            path
            for path, steps in self._steps.items()
            if (*steps[:1], *steps[-1:]) != ("created", "deleted")
        )

    @applies
    def _track_folder(self, event: SessionOpened | WorkspaceTracked | CheckpointTaken) -> None:
        match event:
            case SessionOpened():
                self._folder = event.folder
            case WorkspaceTracked():
                self._is_tracked = not event.problem
                self.is_complete &= not self._has_run_commands
            case CheckpointTaken() if event.by != "outside":
                self.is_complete &= not event.unlisted
                for file in event.files:
                    self._steps[file.path].append(file.how)

    @applies
    def _track_commands(self, event: CallInspected | ToolStarted | CommandIssued) -> None:
        if isinstance(event, CallInspected):
            self._plans[event.call] = event.plan
            return
        if isinstance(event, ToolStarted):
            plan = self._plans.pop(event.call, None)
            writes_unseen = not plan or (plan.may_write and plan.access != "write")
        else:
            writes_unseen = event.name in SHELL_COMMANDS
        self._has_run_commands |= writes_unseen
        self.is_complete &= self._is_tracked or not writes_unseen

    @applies
    def _track_edits(self, event: FileBackedUp | ToolFinished) -> None:
        """An edit also counts where checkpoints do not look, as in an ignored file."""
        if isinstance(event, FileBackedUp):
            path = PurePosixPath(event.path)
            is_inside = path.is_relative_to(self._folder)
            self._edits[event.call].append(
                str(path.relative_to(self._folder) if is_inside else path)
            )
        elif (paths := self._edits.pop(event.call, [])) and event.outcome != "error":
            for name in paths:
                self._steps.setdefault(name, [])
