"""Has a checkpoint taken as each turn starts, and sums up the turn's changes when it ends.

The tasks that change files take the other checkpoints themselves, before and after they do.
"""

from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from typing import Literal

import trio

from actors.base import Actor, Host
from actors.world.checkpoints.obstacles import why_no_checkpoints
from actors.world.tasks import open_tasks
from events.base import Event
from events.content import repair
from events.requests import ChunkReceived, ReplyCompleted, RequestSent
from events.runtime.bus import Port
from events.runtime.routing import Decisions, applies, decides
from events.session import NoticeRaised, SessionOpened
from events.tools import CallInspected
from events.turns import NoteAdded, SessionIdled, TurnFinished, TurnStarted
from events.workspace import FileChanged, TurnChangedFiles, WorkspaceTracked

_LISTED_FILES = 20
_NET: dict[tuple[str, str], Literal["created", "modified"]] = {
    ("created", "modified"): "created",
    ("deleted", "created"): "modified",
    ("modified", "created"): "modified",
}
"""What a file's first and last change of a turn come to, where that is not just the last."""
_AfterSending = ChunkReceived | ReplyCompleted | TurnFinished
_FromSending = RequestSent | _AfterSending
_SENDING_S = 0.5
"""A request is taken to have left after this long, even if no reply has begun."""


class Workspace(Actor):
    name = "workspace"

    def __init__(self) -> None:
        self._unreported_problem = ""
        """Why there are no checkpoints, until the user has been told."""
        self._reported_problem = ""
        self._folder = self._folder_known_to_model = ""

    @applies
    def _track_problem(self, event: WorkspaceTracked | NoticeRaised) -> None:
        if isinstance(event, WorkspaceTracked):
            self._unreported_problem = (
                "" if event.problem == self._reported_problem else event.problem
            )
        elif self.record.actor == self.name and self.record.cause:
            self._reported_problem, self._unreported_problem = self._unreported_problem, ""

    @decides
    def _tell_problem(self, event: WorkspaceTracked | CallInspected) -> Decisions:
        """A session that changes no file need not hear of it, unless its checkpoints broke off."""
        is_due = event.plan.may_write if isinstance(event, CallInspected) else event.broke_off
        if self._unreported_problem and is_due:
            yield NoticeRaised(
                f"No checkpoints are taken: {self._unreported_problem.rstrip('.')}. "
                "/rewind covers the edits of tools, but not what commands change.",
                "warning",
            )

    @applies
    def _track_folder(self, event: SessionOpened | TurnStarted | NoteAdded) -> None:
        if isinstance(event, SessionOpened):
            self._folder = event.folder
        elif isinstance(event, TurnStarted) or self.record.actor == self.name:
            self._folder_known_to_model = self._folder

    @decides
    def _tell_move(self, _: SessionIdled) -> Decisions:
        """The conversation's paths lead to the old folder, as after `fork --into`."""
        has_moved = self._folder_known_to_model not in ("", self._folder)
        # The first release's logs lack the entry.
        if has_moved and "folder-changed" in self._harness.entries:
            yield NoteAdded(
                0, (self._harness.part("folder-changed", was=self._folder_known_to_model),)
            )

    @decides
    def _sum_up(self, finished: TurnFinished) -> Decisions:
        of_turn = takewhile(
            lambda each: each.turn >= finished.turn, reversed(self.views.checkpoints.taken)
        )
        steps = [each for each in of_turn if each.by in ("edit", "command", "shell")][::-1]
        first = {file.path: file.how for step in reversed(steps) for file in step.files}
        last = {file.path: file.how for step in steps for file in step.files}
        files = tuple(
            FileChanged(path, _NET.get((first[path], how), how))
            for path, how in last.items()
            if (first[path], how) != ("created", "deleted")
        )
        if files:
            unlisted = sum(step.unlisted for step in steps)
            yield TurnChangedFiles(
                finished.turn, files[:_LISTED_FILES], len(files[_LISTED_FILES:]) + unlisted
            )

    def survey(self, host: Host) -> Iterator[Event]:
        if host.launch.folder_notice:
            yield NoticeRaised(repair(host.launch.folder_notice), "warning")
        problem = why_no_checkpoints(self._settings, host.folder, host.home, host.environment)
        yield WorkspaceTracked(problem)

    async def run(self, port: Port, host: Host) -> None:
        async def take(turn: int, under_way: trio.Event) -> None:
            # It waits for the first sign of a reply, so that it never delays the request.
            with trio.move_on_after(_SENDING_S):
                await under_way.wait()
            await host.recorder(self.views).take_for_turn(port, turn)

        turn, under_way = 0, trio.Event()
        async with open_tasks() as tasks:
            async for event in port:
                if isinstance(event, TurnStarted):
                    turn, under_way = event.turn, trio.Event()
                elif isinstance(event, _AfterSending):
                    under_way.set()
                if isinstance(event, _FromSending) and turn and self.views.checkpoints.is_on:
                    tasks.start(turn, partial(take, turn, under_way))
                    turn = 0
