"""Regular expressions that are compiled on first use.

Compiling them all would take a quarter of the time that troupe needs to load, and most sessions
use few.
"""

import re
from typing import Any, AnyStr, cast


class _Uncompiled:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        # It is kept as an attribute, so later uses cost what the compiled pattern's would.
        vars(self)[name] = member = getattr(re.compile(self.pattern, self._flags), name)
        return member


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Use its methods. The functions of `re` do not take it."""
    return cast(re.Pattern[AnyStr], _Uncompiled(pattern, flags))
