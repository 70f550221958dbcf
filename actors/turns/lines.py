"""Submitted lines that have not started: what each is, and which goes next."""

from actors.base import Component, answers
from events.base import Event
from events.commands import COMMANDS, CommandIssued, TypedLine, parse_line
from events.runtime.routing import Decisions, applies
from events.turns import LineQueued, LineSubmitted, LineWithdrawn, SteeringTaken, TurnStarted


class Lines(Component):
    def __init__(self) -> None:
        self.waiting: dict[int, LineSubmitted] = {}
        self._steering: set[int] = set()

    @applies
    def _track(
        self,
        event: LineSubmitted
        | LineQueued
        | LineWithdrawn
        | SteeringTaken
        | TurnStarted
        | CommandIssued,
    ) -> None:
        match event:
            case LineSubmitted(follows_command=True):
                self.waiting = {self.seq: event} | self.waiting
            case LineSubmitted():
                self.waiting[self.seq] = event
            case LineQueued(steers=True):
                self._steering.add(event.line)
            case LineWithdrawn() | SteeringTaken() | TurnStarted() | CommandIssued():
                line = event.command if isinstance(event, CommandIssued) else event.line
                del self.waiting[line]
                self._steering.discard(line)

    def start(self, line: int, turn: int) -> CommandIssued | TurnStarted:
        submitted = self.waiting[line]
        typed = _read(submitted)
        if typed.command:
            return CommandIssued(line, typed.command, typed.arguments)
        return TurnStarted(turn, typed.text, line, submitted.parts)

    def while_busy(self, line: int, *, in_turn: bool) -> Event:
        start, is_queued = self.start(line, 0), _read(self.waiting[line]).is_queued
        if is_queued or isinstance(start, TurnStarted):
            return LineQueued(line, steers=in_turn and not is_queued)
        runs_at_once = self.views.is_built_in(start.name) and COMMANDS[start.name].during_turn
        # Switches go one at a time, and between turns.
        is_switch = start.name == "model" and start.words[:1] not in ([], ["tool"])
        return start if runs_at_once and not is_switch else LineQueued(line)

    def steer(self, turn: int) -> SteeringTaken | None:
        line = min(self._steering, default=None)
        return None if line is None else SteeringTaken(turn, self.waiting[line].text, line)

    def withdraw(self, *, to_draft: bool) -> Decisions:
        for line, submitted in self.waiting.items():
            # The draft joins what it gets, and a command must not become part of another line.
            typed = parse_line(submitted.text)
            yield LineWithdrawn(line, typed.text, to_draft and not typed.command)

    @answers("queue")
    def _answer_queue(self, command: CommandIssued) -> Decisions:
        if not self.waiting:
            yield command.finish("Nothing is waiting.")
        elif command.arguments:
            yield from self.withdraw(to_draft=False)
            yield command.finish()
        else:
            yield command.finish("\n".join(line.text for line in self.waiting.values()))


def _read(submitted: LineSubmitted) -> TypedLine:
    return TypedLine(submitted.text) if submitted.follows_command else parse_line(submitted.text)
