"""Tells a key that answers a question from one that was typed for the next message."""

import math
from typing import NamedTuple

from actors.terminal.keys.decoder import Stroke
from actors.terminal.keys.names import Key, Typed
from events.questions import Choice, QuestionAsked

QUIET_BEFORE_S = 1.0
QUIET_AFTER_S = 0.3
_ENTER, _DOWN = Key("enter"), Key("down")
_STEPS: dict[Stroke, int] = {_DOWN: 1, Key("up"): -1}


class Chosen(NamedTuple):
    question: str
    choice: Choice


def choice_for(question: QuestionAsked | None, text: str) -> Chosen | None:
    if question is None:
        return None
    choices = (choice for choice in question.choices if choice.key == text.lower())
    return next((Chosen(question.question, choice) for choice in choices), None)


def _is_approval(choice: Choice, question: QuestionAsked) -> bool:
    """Any way to say yes to a question that asks for a yes or a no."""
    return choice.key != "n" and any(each.key == "y" for each in question.choices)


class AnswerGate:
    """An approval is its key alone on the line, and then Enter, so that no prose can give one.

    Any other choice's key is held back: a pause makes it an answer, another key makes it text.
    """

    def __init__(self) -> None:
        self.deadline = math.inf
        """When to call `settle`, if no key has come."""
        self._held: tuple[Chosen, Typed] | None = None
        self.offered: Chosen | None = None
        """The approval whose key is in the draft, and which Enter would give."""
        self.pointed: Chosen | None = None
        """The choice that the arrows have reached. None is marked until Down is pressed."""
        self._typed_at = self._answered_at = -math.inf

    def sift(
        self, strokes: list[Stroke], question: QuestionAsked | None, now: float, draft: str = ""
    ) -> list[Stroke | Chosen]:
        """Takes the strokes of one read, and gives those that can be handled now."""
        if not strokes:
            return []
        if (chosen_by_arrows := self._follow_arrows(strokes, question, now, draft)) is not None:
            return [*chosen_by_arrows]
        offered, self.offered = self.offered, None
        if offered and strokes == [_ENTER]:
            # The key answers only the question that it was pressed for.
            return [offered] if offered == choice_for(question, draft) else []
        if self._held and strokes == [_ENTER]:
            return self.settle(question, confirmed_at=-math.inf)
        answered_at, self._answered_at = self._answered_at, -math.inf
        if strokes == [_ENTER] and now - answered_at < QUIET_BEFORE_S:
            return []  # It was meant for the answer, and must not send the draft.
        first = strokes[0]
        is_alone = not self._held and strokes[1:] in ([], [_ENTER])
        is_fresh = is_alone and now - self._typed_at >= QUIET_BEFORE_S
        chosen = choice_for(question, first.text) if is_fresh and isinstance(first, Typed) else None
        needs_enter = chosen and question and _is_approval(chosen.choice, question)
        if chosen and isinstance(first, Typed) and not (draft and needs_enter):
            if strokes[1:]:
                return [chosen]
            if needs_enter:
                self.offered = chosen
                return [first]
            self._held, self.deadline = (chosen, first), now + QUIET_AFTER_S
            return []
        held = [self._held[1]] if self._held else []
        self._held, self.deadline = None, math.inf
        if held or any(
            stroke != _DOWN for stroke in strokes
        ):  # Down may be pressed until it works.
            self._typed_at = now
        return [*held, *strokes]

    def _follow_arrows(
        self, strokes: list[Stroke], question: QuestionAsked | None, now: float, draft: str
    ) -> list[Chosen] | None:
        """None if the strokes are not for the list. Up never enters it, as Up recalls a line."""
        pointed, self.pointed = self.pointed, None
        confirms = strokes[-1] == _ENTER
        arrows = strokes[: len(strokes) - confirms]
        if not question or draft or self._held or any(each not in _STEPS for each in arrows):
            return None
        if pointed and pointed.question == question.question:
            place = question.choices.index(pointed.choice)
        elif arrows[:1] == [_DOWN] and now - self._typed_at >= QUIET_BEFORE_S:
            place = -1
        else:
            return None
        place += sum(_STEPS[arrow] for arrow in arrows)
        chosen = Chosen(question.question, question.choices[place % len(question.choices)])
        self.pointed = None if confirms else chosen
        return [chosen] if confirms else []

    def settle(self, question: QuestionAsked | None, confirmed_at: float) -> list[Stroke | Chosen]:
        """The held key answers only the question that it was pressed for."""
        held, self._held, self.deadline = self._held, None, math.inf
        if held is None:
            return []
        chosen, typed = held
        if question is None or question.question != chosen.question:
            return [typed]
        self._answered_at = confirmed_at
        return [chosen]

    def forget_typing(self) -> None:
        """The keys so far led to the question, so they were not typed over it."""
        self._typed_at = -math.inf
