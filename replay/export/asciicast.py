"""A session as an asciicast v2 file: what the real screen would paint, at the recorded pace."""

from collections.abc import Iterator, Sequence
from typing import BinaryIO

import msgspec
from msgspec.structs import replace

from actors.renderer.activity import SPINNER_INTERVAL_S
from actors.renderer.screen import Screen
from actors.renderer.sub_agents import as_shown
from actors.terminal.device import Frame, Painter
from actors.terminal.theme import BUILT_IN, theme_names
from events.base import Event, Record
from events.settings import SettingChanged, Settings, SettingsLoaded
from replay.export.privacy import PrivateCommands
from replay.player.tape import DEFAULT_SIZE, Pace
from store.sessions import Session

_ENVIRONMENT = {"TERM": "xterm-256color"}
_SHORTEST_FRAME_S = 1 / 30


def write_asciicast(session: Session, file: BinaryIO) -> None:
    records = list(_public_records(session))
    header = {
        "version": 2,
        "width": DEFAULT_SIZE.columns,
        "height": DEFAULT_SIZE.lines,
        "timestamp": int(records[0].time) if records else 0,
        "title": f"troupe {session.id}",
        "env": _ENVIRONMENT,
    }
    file.write(msgspec.json.encode(header) + b"\n")
    screen = Screen(session, lambda: DEFAULT_SIZE, BUILT_IN, _ENVIRONMENT)
    painter = Painter()
    for played_s, frame in _frames(records, screen):
        if output := painter.draw(frame, DEFAULT_SIZE.columns):
            file.write(msgspec.json.encode((round(played_s, 3), "o", output)) + b"\n")


def _frames(records: Sequence[Record], screen: Screen) -> Iterator[tuple[float, Frame]]:
    pace = Pace(records)
    painted_s = 0.0
    for shown, record in enumerate(records, 1):
        screen.show(record, alerts=False)
        played_s = pace.due_s[shown - 1]
        if shown == len(records):
            yield played_s, screen.frame(record.time, last=True)
        elif pace.due_s[shown] - painted_s >= _SHORTEST_FRAME_S:
            while played_s < pace.due_s[shown]:
                yield played_s, screen.frame(pace.recorded_time(shown, played_s))
                painted_s, played_s = played_s, played_s + SPINNER_INTERVAL_S


def _public_records(session: Session) -> Iterator[Record]:
    private = PrivateCommands()
    for record in session.reader().records():
        if (event := private.censored(record)) and as_shown(record):
            yield record._replace(event=_with_built_in_theme(event))


def _with_built_in_theme(event: Event) -> Event:
    """Replace a custom theme with the default, so the file does not depend on who exports it."""
    match event:
        case SettingsLoaded() if event.settings.theme not in theme_names(BUILT_IN):
            return replace(event, settings=replace(event.settings, theme=Settings().theme))
        case SettingChanged(name="theme") if event.value not in theme_names(BUILT_IN):
            return replace(event, value=Settings().theme)
    return event
