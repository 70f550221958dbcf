"""What one event changed in the views and actors."""

from collections.abc import Iterator, Mapping

from events.base import Record
from events.runtime.routing import Listener
from replay.debugger.timeline import Timeline
from replay.debugger.values import brief, is_frozen, members, stand_in

_DEEPEST = 16


class _Parts(dict[str, object]):
    """The members of a mutable value, copied at one moment."""


def own_state(actor: Listener) -> dict[str, object]:
    return {step[1:]: item for step, item in members(actor) or ()}


def changes_at(timeline: Timeline, record: Record) -> dict[str, list[str]]:
    """Describe the changes, under the name of each view or actor that has any."""
    before = {
        label: {name: _held(item, depth=1) for name, item in own_state(listener).items()}
        for label, listener in timeline.after(record.seq - 1, record.agent).items()
    }
    changes = {}
    for label, listener in timeline.after(record.seq, record.agent).items():
        error = timeline.failures.get((listener.name, record.seq))
        lines = [f"failed on this event: {error}"] if error else []
        for name, item in own_state(listener).items() if label in before else ():
            lines += _differences(name, before[label].get(name), item)
        if lines:
            changes[label] = lines
    return changes


def _held(value: object, depth: int) -> object:
    """Copy enough of a value to compare it later, after it has been changed in place."""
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
        was = "…" if isinstance(old, Mapping) and old else brief(old)
        yield f"{path}: {old if words and isinstance(old, str) else was} -> {brief(new)}"
        return
    now = dict(parts)
    for step, item in parts:
        if step in old:
            yield from _differences(path + step, old[step], item)
        else:
            yield f"{path}{step}: added {brief(item)}"
    yield from (f"{path}{step}: removed" for step in old if step not in now)
