"""Reads stdin a line at a time, and prints the session as plain text or as JSON."""

import errno
import os
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from actors.base import Abilities, SessionAbandoned
from actors.renderer.sub_agents import as_shown
from actors.terminal.device import alert_sequence
from actors.terminal.theme import theme_or_default
from actors.world.streams import write_patiently
from events.base import Record
from events.runtime.bus import Port
from events.screen import AlertRaised
from events.session import ExitRequested
from store.blobs import text_or_problem
from store.lines import record_json
from troupe.clients.local import LocalLink
from troupe.clients.pipe.feeder import LineFeeder
from troupe.clients.pipe.plain import STDERR, STDOUT, PlainView, Styling

if TYPE_CHECKING:
    from troupe.clients.pipe.result import Result

_PENDING_LIMIT = 256


class PipeOptions(NamedTuple):
    prompt: str | None = None
    json: bool = False
    result: "Result | None" = None
    """If given, it hears every record, and stdout is kept free for it."""
    first_prompt: str = ""
    """What a window sends first. Unlike `prompt`, it leaves the session open."""

    @property
    def has_person(self) -> bool:
        """Whether someone at a terminal can see a question and answer it."""
        return os.isatty(0) and os.isatty(STDERR) and not self.json


class Pipe:
    def __init__(self, options: PipeOptions, stdin: int = 0) -> None:
        answers = options.has_person
        self.abilities = Abilities(answers, prompts=answers and options.prompt is None)
        self._options = options
        self.read = LineFeeder(stdin, options.prompt, answers=answers).run

    async def display(self, link: LocalLink) -> None:
        port, host, (prompt, json, result, _) = link.output, link.stage.host, self._options
        prints_text, has_schema = not (json or result), bool(host.launch.terms.answer_schema)
        listeners = result.with_parts() if result else []
        is_dumb = host.environment.get("TERM") == "dumb"
        styling = None
        if os.isatty(STDOUT) and prints_text and not (is_dumb or has_schema):
            theme, _ = theme_or_default(
                link.views.settings.theme, host.home.themes, host.environment
            )
            styling = Styling(theme, os.get_terminal_size(STDOUT).columns or 80)
        stderr_is_screen = os.isatty(STDERR) and not is_dumb
        view = PlainView(
            partial(text_or_problem, host.session.blobs),
            styling,
            answer_only=has_schema or (prompt is not None and not os.isatty(STDOUT)),
            has_schema=has_schema,
            answers=self.abilities.answers,
            prompts=self.abilities.prompts,
            progress_bar=stderr_is_screen,
        )
        pending: list[tuple[int, str]] = []
        while (item := await port.receive()) is not None:
            event = item.event if isinstance(item, Record) else item
            if shown := as_shown(item) if isinstance(item, Record) else item:
                written = view.show(shown.event if isinstance(shown, Record) else shown)
                pending += (entry for entry in written if prints_text or entry[0] == STDERR)
            if isinstance(item, Record):
                for listener in listeners:
                    listener.hear(item)
            if json and isinstance(item, Record):
                pending.append((STDOUT, record_json(item).decode() + "\n"))
            if isinstance(event, AlertRaised) and stderr_is_screen:
                pending.append((STDERR, alert_sequence(event.text, host.environment)))
            if port.caught_up or len(pending) > _PENDING_LIMIT:
                await _write(pending, port)
                pending.clear()


async def _write(pending: list[tuple[int, str]], port: Port) -> None:
    for fd, entries in groupby(pending, itemgetter(0)):
        error = await write_patiently(fd, "".join(text for _, text in entries).encode())
        if error and fd == STDOUT:
            if error.errno not in (errno.EPIPE, errno.EIO):
                raise SessionAbandoned(
                    f"The output cannot be written: {error.strerror}. `troupe log` has it all."
                )
            port.post(ExitRequested("hung up"))
