"""The keys that only some terminals send, as the terminal's terminfo entry describes them."""

import io
import warnings
from collections.abc import Mapping
from functools import cache

from actors.terminal.keys.names import Key

# The line has no selection, so a key with Shift does what it does without.
_CAPABILITIES = {
    "up": ("kcuu1", "kri"),
    "down": ("kcud1", "kind"),
    "left": ("kcub1", "kLFT"),
    "right": ("kcuf1", "kRIT"),
    "home": ("khome", "kHOM"),
    "end": ("kend", "kEND"),
    "delete": ("kdch1", "kDC"),
    "enter": ("kent",),
    "shift+tab": ("kcbt",),
}


@cache
def terminfo_keys(term: str) -> Mapping[str, Key]:
    """Map escape sequences to keys, for the terminal whose `$TERM` is `term`."""
    if not term:
        return {}
    import blessed

    with warnings.catch_warnings(action="ignore"):  # It warns of a name that it does not know.
        # Given no real stream, it cannot query the terminal and take the user's keys.
        entry = blessed.Terminal(kind=term, stream=io.StringIO(), force_styling=True)
    return {
        sequence: Key(name)
        for name, capabilities in _CAPABILITIES.items()
        for capability in capabilities
        if (sequence := str(getattr(entry, capability)))
    }
