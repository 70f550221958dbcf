"""Tells a key that answers a question from one that was typed for the next message."""

import math
from typing import NamedTuple

from actors.terminal.keys.decoder import Stroke
from actors.terminal.keys.names import Key, Typed
from events.questions import Choice, QuestionAsked

QUIET_BEFORE_S = 1.0
"""A key can answer a question only if nothing was typed for this long before it."""
QUIET_AFTER_S = 0.3
"""A key that needs no Enter answers once nothing has followed it for this long."""
_ENTER, _DOWN = Key("enter"), Key("down")
_STEPS: dict[Stroke, int] = {_DOWN: 1, Key("up"): -1}


class Chosen(NamedTuple):
    question: str
    choice: Choice


class _HeldKey(NamedTuple):
    """A key that may yet turn out to be an answer, or the first letter of a message."""

    as_answer: Chosen
    as_text: Typed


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
        self._held: _HeldKey | None = None
        self.offered: Chosen | None = None
        """The approval whose key is in the draft, and which Enter would give."""
        self.pointed: Chosen | None = None
        """The choice that the arrows have reached. None is marked until Down is pressed."""
        self._typed_at = self._answered_at = -math.inf

    def sift(
        self, strokes: list[Stroke], question: QuestionAsked | None, now: float, draft: str = ""
    ) -> list[Stroke | Chosen]:
        """Takes the strokes of one read, and returns the answers and strokes to handle now."""
        if not strokes:
            return []
        if (chosen_by_arrows := self._follow_arrows(strokes, question, now, draft)) is not None:
            return [*chosen_by_arrows]
        offered, self.offered = self.offered, None
        if offered and strokes == [_ENTER]:
            # The key answers only the question that it was pressed for.
            return [offered] if offered == choice_for(question, draft) else []
        if self._held and strokes == [_ENTER]:
            return self._release_held(question)
        answered_at, self._answered_at = self._answered_at, -math.inf
        if strokes == [_ENTER] and now - answered_at < QUIET_BEFORE_S:
            return []  # It belongs to the key that has just answered, so it sends nothing.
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
            self._held, self.deadline = _HeldKey(chosen, first), now + QUIET_AFTER_S
            return []
        held = [self._held.as_text] if self._held else []
        self._held, self.deadline = None, math.inf
        # Down is not typing, or pressing it again and again would keep the choices out of reach.
        if held or any(stroke != _DOWN for stroke in strokes):
            self._typed_at = now
        return [*held, *strokes]

    def _follow_arrows(
        self, strokes: list[Stroke], question: QuestionAsked | None, now: float, draft: str
    ) -> list[Chosen] | None:
        """Moves among the choices, and returns the one that Enter picks. None for other strokes.

        Only Down enters the list, because Up recalls the last line.
        """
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

    def settle(self, question: QuestionAsked | None, now: float) -> list[Stroke | Chosen]:
        """Releases the held key, as no other has followed it by the deadline."""
        released = self._release_held(question)
        if released and isinstance(released[0], Chosen):
            self._answered_at = now
        return released

    def _release_held(self, question: QuestionAsked | None) -> list[Stroke | Chosen]:
        """The key becomes text if the question that it was pressed for has gone."""
        held, self._held, self.deadline = self._held, None, math.inf
        if held is None:
            return []
        is_open = question is not None and question.question == held.as_answer.question
        return [held.as_answer if is_open else held.as_text]

    def forget_typing(self) -> None:
        """Lets the next key answer at once, where the user has finished typing on purpose."""
        self._typed_at = -math.inf
