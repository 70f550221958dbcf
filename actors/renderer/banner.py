"""The facts under the first line. Some become known only after the prompt is up."""

from collections.abc import Iterator

from actors.renderer.blocks import notice
from actors.renderer.overview import fact_lines, facts_of
from actors.renderer.standing import Standing
from actors.terminal.text import Line
from events.base import Event, Transient
from events.mcp import ServerToolsListed
from events.model import ModelSelected
from events.sandbox import SandboxProbed
from events.session import SessionOpened
from events.turns import SessionIdled, TurnStarted

_LATE = {ModelSelected: "model", SandboxProbed: "sandbox", ServerToolsListed: "servers"}


class Banner:
    def __init__(self) -> None:
        self._shown: dict[str, str] = {}
        self._is_in_turn = False
        self._unsaid = ""
        """The sandbox, if it was found too late for the banner. It waits for the turn's end."""

    def news(
        self, event: Event | Transient, standing: Standing, columns: int, *, is_last: bool
    ) -> Iterator[tuple[str, list[Line]]]:
        """The lines that an event adds, each group with its kind of block.

        `is_last` means that nothing has been shown below the banner, so it can still grow.
        """
        if isinstance(event, SessionOpened):
            self._shown, self._is_in_turn, self._unsaid = facts_of(standing), False, ""
            for label, value in self._shown.items():
                yield "banner", fact_lines(label, value, columns)
        elif (late := _LATE.get(type(event))) and late not in self._shown:
            if not (value := facts_of(standing).get(late, "")):
                return
            self._shown[late] = value
            if is_last:
                yield "banner", fact_lines(late, value, columns)
            elif late == "sandbox":
                self._unsaid = f"{late}: {value}"
            else:
                yield "notice", list(notice("info", f"{late}: {value}", columns))
        elif isinstance(event, TurnStarted | SessionIdled):
            self._is_in_turn = isinstance(event, TurnStarted)
        if self._unsaid and not self._is_in_turn:
            unsaid, self._unsaid = self._unsaid, ""
            yield "notice", list(notice("info", unsaid, columns))
