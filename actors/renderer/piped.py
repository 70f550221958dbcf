"""Output without the live screen: for pipes, `-p` and `--json`."""

import errno
import os
from functools import partial
from itertools import groupby
from operator import itemgetter

from actors.base import Host, SessionAbandoned
from actors.renderer.alert import alert_sequence
from actors.renderer.plain import PlainView, Styling
from actors.renderer.screen import theme_or_default
from actors.world.streams import write_patiently
from events.base import Record
from events.runtime.bus import Port
from events.screen import AlertRaised
from events.session import ExitRequested
from events.settings import Settings
from store.blobs import text_or_problem
from store.lines import record_json

_PENDING_LIMIT = 256


async def print_plainly(port: Port, host: Host, settings: Settings) -> None:
    is_dumb = host.environment.get("TERM") == "dumb"
    styling = None
    if os.isatty(host.stdout) and not (is_dumb or host.launch.json):
        theme, _ = theme_or_default(settings.theme, host.home.themes, host.environment)
        styling = Styling(theme, os.get_terminal_size(host.stdout).columns or 80)
    stderr_is_screen = os.isatty(host.stderr) and not is_dumb
    view = PlainView(
        host.stdout,
        host.stderr,
        partial(text_or_problem, host.session.blobs),
        styling,
        answer_only=host.launch.prompt is not None and not os.isatty(host.stdout),
        prompts=host.prompts,
        progress_bar=stderr_is_screen,
    )
    pending: list[tuple[int, str]] = []
    while (item := await port.receive()) is not None:
        event = item.event if isinstance(item, Record) else item
        pending += (
            entry
            for entry in view.show(event)
            if not (host.launch.json and entry[0] == host.stdout)
        )
        if host.launch.json and isinstance(item, Record):
            pending.append((host.stdout, record_json(item).decode() + "\n"))
        if isinstance(event, AlertRaised) and stderr_is_screen:
            pending.append((host.stderr, alert_sequence(event.text, host.environment)))
        if port.caught_up or len(pending) > _PENDING_LIMIT:
            await _write(pending, port, host)
            pending.clear()


async def _write(pending: list[tuple[int, str]], port: Port, host: Host) -> None:
    for fd, entries in groupby(pending, itemgetter(0)):
        error = await write_patiently(fd, "".join(text for _, text in entries).encode())
        if error and fd == host.stdout:
            if error.errno not in (errno.EPIPE, errno.EIO):
                raise SessionAbandoned(
                    f"The output cannot be written: {error.strerror}. `troupe log` has it all."
                )
            port.post(ExitRequested("hung up"))
