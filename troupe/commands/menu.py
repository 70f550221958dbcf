"""The list that start-up offers: its rows, and which of them is chosen."""

from collections.abc import Iterable
from itertools import islice

from actors.terminal.keys.decoder import Stroke
from actors.terminal.keys.names import Key, Typed
from actors.terminal.text import Line, Segment
from events.text import one_line
from events.units import counted
from troupe.commands.common import local_time
from troupe.commands.offers import Offer

_SHOWN = 5
_MOST_DIGITS = 4
_STEPS = {"up": -1, "down": 1, "ctrl+p": -1, "ctrl+n": 1}
_HOW = "Type a prompt, or Enter. To resume: a number or arrows, then Enter."


class Menu:
    """Row 0 is the new session, and row N the Nth offer."""

    def __init__(self, offers: Iterable[Offer], problem: str = "") -> None:
        self._unread = iter(offers)
        self._offers: list[Offer] = []
        self._row = 0
        self._scrolled = 0
        self._problem = problem
        self._digits = ""
        """The digits typed so far: a row's number, or the start of a prompt."""

    @property
    def is_empty(self) -> bool:
        return not self._reach(1)

    @property
    def chosen(self) -> Offer | None:
        return self._offers[self._row - 1] if self._row else None

    def take(self, stroke: Stroke) -> bool:
        """Handles the stroke, or gives False if it means nothing to the menu."""
        match stroke:
            case Key(name) if name in _STEPS:
                self._digits, self._row = "", self._reach(max(self._row + _STEPS[name], 0))
            case Key("backspace"):
                self._type(self._digits[:-1])
            case Typed(text) if text in "0123456789" and len(self._digits) < _MOST_DIGITS:
                self._type(self._digits + text)
            case _:
                return False
        self._problem = ""
        return True

    def give_up(self) -> str:
        """Choose the new session. Gives the digits that proved to be the start of a prompt."""
        self._row = 0
        return self._digits

    def confirm(self) -> bool:
        """Says whether the choice can be opened. If not, the menu shows why."""
        is_missing = bool(self._digits) and int(self._digits) != self._row
        if is_missing:
            self._problem = f"There is no session {self._digits}. Type on, or press Backspace."
        return not is_missing

    def lines(self, room: int) -> list[Line]:
        """At most `room` lines, with the cursor at the end of the last."""
        shown = max(min(_SHOWN, room - 4), 1)
        self._scrolled = max(min(self._scrolled, self._row - 1), self._row - shown, 0)
        last = self._reach(self._scrolled + shown)
        lines = [self._line(row) for row in (0, *range(self._scrolled + 1, last + 1))]
        if self._reach(last + 1) > last:
            lines.append([Segment("     more below", "muted")])
        lines.append(
            [Segment(self._problem, "warning") if self._problem else Segment(_HOW, "muted")]
        )
        return [*lines, [Segment("> ", "prompt"), Segment(self._digits)]][-room:]

    def _line(self, row: int) -> Line:
        style = "accent" if row == self._row else ""
        lead = Segment(f"{'>' if style else ' '}{row or '':>2}  ", style)
        if not row:
            return [lead, Segment("New session", style)]
        offer = self._offers[row - 1]
        facts = f"{local_time(offer.last_activity)}  {counted(offer.turns, 'turn'):9} "
        mark = f"[{one_line(offer.mark, 32)}] " if offer.mark else ""
        prompt = one_line(offer.first_prompt, 200)
        return [lead, Segment(facts, "muted"), Segment(mark, "accent"), Segment(prompt, style)]

    def _type(self, digits: str) -> None:
        number = int(digits or 0)
        self._digits, self._row = digits, number if self._reach(number) == number else 0

    def _reach(self, row: int) -> int:
        """Reads offers up to `row`, and gives that row, or the last one if there are fewer."""
        self._offers += islice(self._unread, max(row - len(self._offers), 0))
        return min(row, len(self._offers))
