"""Remembers between sessions which optional parameters each model refused."""

import time
from contextlib import suppress
from pathlib import Path

import msgspec

from events.model import Model
from store.atomic import write_atomically
from store.home import make_private_folder

_FRESH_S = 7 * 86_400
"""Servers are upgraded and accounts get verified, so each parameter is tried again in time."""

_Known = dict[str, dict[str, float]]
"""For each model, when each parameter was refused."""


def recall(model: Model, cache: Path) -> Model:
    """The cache is small and disposable."""
    refused = dict.fromkeys((*model.refused, *_read(cache).get(model.route, ())))
    return msgspec.structs.replace(model, refused=tuple(refused))


def remember(model: Model, cache: Path) -> None:
    """Blocks. For a model that has answered, which shows that the right things were left out."""
    known = _read(cache)
    before = known.get(model.route, {})
    if set(model.refused) - set(before):
        known[model.route] = dict.fromkeys(model.refused, time.time()) | before
        with suppress(OSError):
            make_private_folder(cache.parent)
            write_atomically(cache, msgspec.json.encode(known), mode=0o600)


def _read(cache: Path) -> _Known:
    try:
        known = msgspec.json.decode(cache.read_bytes(), type=_Known)
    except (OSError, ValueError):
        return {}
    return {
        route: {name: when for name, when in refused.items() if abs(time.time() - when) < _FRESH_S}
        for route, refused in known.items()
    }
