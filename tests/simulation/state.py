"""An actor's state as plain values, so that two can be compared."""

from collections import deque
from functools import cached_property

import msgspec


def differences(first, second, path=""):
    """The path of each place where they differ. Caches are not state."""
    if first is second or path.endswith("cache"):
        return
    if type(first) is not type(second):
        yield path
    elif path.endswith(("._partial", "._chunks")):  # A resume merges consecutive chunks.
        yield from differences("".join(first), "".join(second), f"{path} joined")
    elif isinstance(first, list | tuple | deque) and len(first) == len(second):
        for index, pair in enumerate(zip(first, second, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif isinstance(first, dict) and list(first) == list(second):
        for key in first:
            yield from differences(first[key], second[key], f"{path}[{key!r:.40}]")
    elif isinstance(first, msgspec.Struct) and not first.__struct_config__.frozen:
        for name in first.__struct_fields__:
            yield from differences(getattr(first, name), getattr(second, name), f"{path}.{name}")
    elif hasattr(first, "__dict__") and not isinstance(first, msgspec.Struct):
        for name in sorted({*vars(first), *vars(second)} - {"record", "views", "peers"}):
            if not isinstance(getattr(type(first), name, None), cached_property):
                yield from differences(
                    getattr(first, name), getattr(second, name), f"{path}.{name}"
                )
    elif first != second:
        yield path
