"""`/plan`: the model may only look, until the user has accepted the plan that it ends with."""

import tempfile
from functools import partial
from pathlib import Path

import trio

from actors.base import Actor, Host, answers
from actors.world.tasks import open_tasks
from events.agents import PlanEdited, PlanEditWanted, PlanningChanged, PlanProposed, PlanSettled
from events.commands import CommandIssued
from events.content import Source, repair, text_part
from events.questions import Choice, QuestionAnswered, QuestionAsked, QuestionWithdrawn
from events.runtime.bus import Port
from events.runtime.routing import Decisions, applies, decides
from events.session import NoticeRaised, SessionOpened
from events.turns import LineSubmitted, NoteAdded, PromptResolved, TurnStarted, TurnStopping
from store.blobs import text_or_problem
from store.errors import TroupeError, explain
from store.textfile import NotText, read_small_file

_ACCEPT = Choice("y", "(y)es, start the work")
_EDIT = Choice("e", "(e)dit it")
_SEND_BACK = Choice("r", "(r)evise it", follow_up="what should change")
_LATER = Choice("n", "(n)ot now")


class Planner(Actor):
    name = "planner"

    def __init__(self) -> None:
        self._turn = 0
        """The turn whose plan waits for the user, or 0."""
        self._edited = ""
        self._question = ""
        self._reminded_in = 0

    @applies
    def _track(
        self, event: PlanProposed | PlanEdited | PlanSettled | TurnStopping | NoteAdded
    ) -> None:
        match event:
            case PlanProposed():
                self._turn, self._edited, self._question = event.turn, "", f"plan-{self.seq}"
            case PlanEdited() if event.turn == self._turn:
                self._edited, self._question = event.text or self._edited, f"plan-{self.seq}"
            case PlanSettled() | TurnStopping():
                self._turn = 0
            case NoteAdded() if self.record.actor == self.name:
                self._reminded_in = event.turn

    @answers("plan")
    def _switch(self, command: CommandIssued) -> Decisions:
        is_on = command.arguments != "off"
        if is_on != self.views.session.is_planning:
            yield PlanningChanged(is_on)
        if is_on and command.arguments:
            yield LineSubmitted(command.arguments, follows_command=True)
        yield command.finish(
            "Planning: the model can only look until you accept its plan. /plan off ends that."
            if is_on
            else f"Planning is off. The mode is {self._settings.permission}."
        )

    @decides
    def _say_again(self, _: SessionOpened | TurnStarted) -> Decisions:
        """A window that opens late reads only the last few turns."""
        if self.views.session.is_planning:
            yield PlanningChanged(True)

    @decides
    def _remind(self, resolved: PromptResolved) -> Decisions:
        if self.views.session.is_planning and resolved.turn != self._reminded_in:
            yield NoteAdded(resolved.turn, (self._harness.part("plan"),))

    @decides
    def _ask(self, event: PlanProposed | PlanEdited) -> Decisions:
        if event.turn == self._turn:
            title = f"Go ahead with {'your edited' if self._edited else 'this'} plan?"
            choices = _ACCEPT, _EDIT, _SEND_BACK, _LATER
            yield QuestionAsked(self._question, title, choices, _LATER.key, self._edited)

    @decides
    def _heed(self, answer: QuestionAnswered) -> Decisions:
        is_timely = answer is self.views.questions.timely_answer
        if not (self._turn and is_timely and answer.question == self._question):
            return
        typed = Source("typed", turn=self._turn)
        edited = self._harness.part("plan-edited"), text_part(f"\n{self._edited}\n\n", typed)
        note = edited if self._edited else ()
        if answer.key == _ACCEPT.key:
            yield PlanningChanged(False)
            yield PlanSettled(self._turn, (*note, self._harness.part("plan-accepted")))
        elif answer.key == _EDIT.key:
            yield PlanEditWanted(self._turn)
        elif answer.key == _SEND_BACK.key:
            wish = text_part(f"\n{answer.text}", typed)
            yield PlanSettled(self._turn, (*note, self._harness.part("plan-sent-back"), wish))
        else:
            yield PlanSettled(self._turn)

    @decides
    def _withdraw(self, _: TurnStopping) -> Decisions:
        if self._question in self.views.questions.waiting:
            yield QuestionWithdrawn(self._question)

    async def run(self, port: Port, host: Host) -> None:
        async with open_tasks() as tasks:
            async for event in port.only(PlanEditWanted, TurnStopping):
                if isinstance(event, PlanEditWanted):
                    tasks.start("edit", partial(self._edit, event.turn, port, host))
                elif isinstance(event, TurnStopping):
                    tasks.cancel("edit")

    async def _edit(self, turn: int, port: Port, host: Host) -> None:
        answer, edited = self.views.conversation.last_answer(), ""
        plan = self._edited or (text_or_problem(host.session.blobs, answer) if answer else "")
        try:
            if (editor := host.abilities(self.views).editor) is None:
                raise TroupeError("There is no terminal for an editor")
            with tempfile.TemporaryDirectory(prefix="troupe-") as folder:
                path = Path(folder, "plan.md")
                await trio.Path(path).write_text(plan, encoding="utf-8")
                await editor(path)
                edited = host.secrets(self._settings).mask(read_small_file(path)).strip()
        except (TroupeError, OSError, NotText) as error:
            reason = repair(explain(error)).rstrip(".")
            port.post(NoticeRaised(f"The plan was not edited: {reason}.", "warning"))
        port.post(PlanEdited(turn, "" if edited == plan.strip() else edited))
