"""Whether the terminal is likely to speak UTF-8, which is all that troupe reads and writes."""

import locale
import sys
from collections.abc import Mapping


def locale_warning(environment: Mapping[str, str]) -> str:
    """Empty for UTF-8, and where no locale is named, as in most containers."""
    settings = {name: environment.get(name) for name in ("LC_ALL", "LC_CTYPE", "LANG")}
    if sys.flags.utf8_mode and settings["LC_CTYPE"] == "C.UTF-8":
        del settings["LC_CTYPE"]  # Python put it there, in place of a locale that it cannot use.
    elif _is_utf8(locale.getencoding()):
        return ""
    name, value = next((each for each in settings.items() if each[1]), ("", None))
    if not value or _is_utf8(value):
        return ""
    return (
        f"The locale is not UTF-8 ({name}={value}), so letters beyond ASCII may be garbled."
        f" Set the terminal to UTF-8, and {name} to one such as C.UTF-8."
    )


def _is_utf8(name: str) -> bool:
    return "utf8" in name.lower().replace("-", "")
