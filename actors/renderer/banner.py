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
        self._servers: tuple[str, ...] = ()
        """Those of the session's last opening, which stand until the servers are listed again."""
        self._is_in_turn = False
        self._unsaid: list[str] = []
        """The labels of facts that came too late for the banner, and are still to be shown."""

    @property
    def is_complete(self) -> bool:
        return {"model", "sandbox"} <= self._shown.keys()

    def news(
        self,
        event: Event | Transient,
        standing: Standing,
        columns: int,
        *,
        is_last: bool,
        is_asking: bool = False,
    ) -> Iterator[tuple[str, list[Line]]]:
        """The lines that an event adds, each group with its kind of block.

        `is_last` means that nothing has been shown below the banner, so it can still grow.
        `is_asking` means that a question is open, and must not be parted from its choices.
        """
        if isinstance(event, SessionOpened):
            self._shown, self._is_in_turn, self._unsaid = facts_of(standing), False, []
            self._servers = standing.servers.servers
            for label, value in self._shown.items():
                yield "banner", fact_lines(label, value, columns)
        elif isinstance(event, ServerToolsListed) and self._servers not in ((), event.servers):
            self._servers = ()
            self._shown["servers"] = f"now {facts_of(standing).get('servers', 'none')}"
            self._unsaid.append("servers")
        elif (late := _LATE.get(type(event))) and late not in self._shown:
            if not (value := facts_of(standing).get(late, "")):
                return
            self._shown[late] = value
            if is_last:
                yield "banner", fact_lines(late, value, columns)
            else:
                self._unsaid.append(late)
        elif isinstance(event, TurnStarted | SessionIdled):
            self._is_in_turn = isinstance(event, TurnStarted)
        for label in () if is_asking else tuple(self._unsaid):
            if not (label == "sandbox" and self._is_in_turn):  # That one waits for the turn's end.
                self._unsaid.remove(label)
                yield "notice", list(notice("info", f"{label}: {self._shown[label]}", columns))
