"""What one event changed in the actors."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from events.runtime.routing import Listener
from replay.debugger.timeline import Timeline
from replay.debugger.values import brief, is_frozen, members, stand_in

_OF_THE_ENGINE = (".record", ".views", ".peers")
_DEEPEST = 16


class _Parts(dict[str, object]):
    """What a mutable value held at one moment."""


def own_state(actor: Listener) -> dict[str, object]:
    return {step[1:]: item for step, item in members(actor) or () if step not in _OF_THE_ENGINE}


def changes_at(timeline: Timeline, seq: int) -> dict[str, list[str]]:
    """By the names of the actors. Many fold the same conversation, and are listed together."""
    before = [_held_state(actor) for actor in timeline.after(seq - 1)]
    names_by_change: defaultdict[str, list[str]] = defaultdict(list)
    for held, actor in zip(before, timeline.after(seq), strict=True):
        if error := timeline.failures.get((actor.name, seq)):
            names_by_change[f"failed on this event: {error}"].append(actor.name)
        for name, item in own_state(actor).items():
            for change in _differences(name, held.get(name), item):
                names_by_change[change].append(actor.name)
    changes: defaultdict[str, list[str]] = defaultdict(list)
    for change, names in names_by_change.items():
        changes[", ".join(names)].append(change)
    return changes


def _held_state(actor: Listener) -> dict[str, object]:
    return {name: _held(item, depth=1) for name, item in own_state(actor).items()}


def _held(value: object, depth: int) -> object:
    """Enough of a value to compare it later, when the actor has changed it in place."""
    if is_frozen(value):
        return value
    if isinstance(value, set):
        return frozenset(value)
    if words := stand_in(value):
        return words
    if (parts := members(value)) is None or depth > _DEEPEST:
        return value
    return _Parts((step, _held(item, depth + 1)) for step, item in parts)


def _differences(path: str, old: object, new: object) -> Iterator[str]:
    if old is new or old == new:
        return
    words = stand_in(new)
    if words and old == words:
        return
    parts = None if words else members(new)
    if parts is not None and type(old) is type(new):
        old = _Parts(members(old) or ())
    if parts is None or not isinstance(old, _Parts):
        was = old if words and isinstance(old, str) else _was(old)
        yield f"{path}: {was} -> {brief(new)}"
        return
    now = dict(parts)
    for step, item in parts:
        if step in old:
            yield from _differences(path + step, old[step], item)
        else:
            yield f"{path}{step}: added {brief(item)}"
    yield from (f"{path}{step}: removed" for step in old if step not in now)


def _was(old: object) -> str:
    return "…" if isinstance(old, Mapping) and old else brief(old)
