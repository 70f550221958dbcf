"""The earlier sessions that start-up offers."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from actors.gateway.address import read_address
from store.errors import TroupeError
from store.home import Home
from store.log import is_being_written
from store.saved import list_saved, name_of, read_saved
from store.saved_format import SavedText, prompt_among
from store.sessions import Session, list_sessions

Way = Literal["resume", "attach", "watch", "fork"]


class Offer(Struct, frozen=True):
    source: Session | Path
    """A logged session, or a saved one's file."""
    first_prompt: str
    turns: int
    last_activity: float
    mark: str = ""
    way: Way = "resume"


def offers(home: Home, folder: Path) -> Iterator[Offer]:
    """Newest first. Each is read only when it is asked for."""
    sources: list[Session | Path] = [*list_sessions(home, folder), *list_saved(folder)]
    for source in sorted(sources, key=_last_activity, reverse=True):
        # The folder may hold other JSON, and `--resume NAME` says what is wrong with a file.
        with suppress(TroupeError, OSError):
            if isinstance(source, Path):
                yield _saved_offer(source)
            else:
                yield from (offer for offer in ways_into(source) if offer.turns)


def ways_into(session: Session) -> list[Offer]:
    """One process writes a session. Another can only join it or copy it."""
    overview = session.overview()
    offer = Offer(session, overview.first_prompt, overview.turns, overview.last_activity)
    if not is_being_written(session.log):
        return [offer]
    ways: tuple[Way, ...] = ("attach" if read_address(session) else "watch", "fork")
    return [replace(offer, mark=f"open: {way}", way=way) for way in ways]


def _last_activity(source: Session | Path) -> float:
    with suppress(OSError):
        return (source if isinstance(source, Path) else source.log).stat().st_mtime
    return 0.0


def _saved_offer(path: Path) -> Offer:
    saved = read_saved(path)
    parts = saved.turns[0].messages[0].parts if saved.turns else ()
    prompt = prompt_among((part.source, part.text) for part in parts if isinstance(part, SavedText))
    mark = f"saved: {name_of(path, saved)}"
    return Offer(path, prompt, len(saved.turns), _last_activity(path), mark)
