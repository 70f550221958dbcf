"""The span of time that `--since` and `--until` name."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from store.errors import UsageError

_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_TERM = r"(\d{1,9}(?:\.\d+)?)([wdhms])"


class Period(NamedTuple):
    """`since` is inside it, and `until` is not. None is no bound."""

    since: float | None = None
    until: float | None = None

    @classmethod
    def parse(cls, since: str | None, until: str | None, now: float) -> "Period":
        start = None if since is None else _moment("--since", since, now)
        end = None if until is None else _moment("--until", until, now)
        if start is not None and start >= (now if end is None else end):
            limit = "now" if end is None else f"--until {until}"
            raise UsageError(f"--since {since} is not before {limit}.")
        return cls(start, end)

    def holds(self, time: float) -> bool:
        since, until = self
        return (since is None or time >= since) and (until is None or time < until)

    def describe(self) -> str:
        """Words to follow a noun, with their leading space. Empty if there is no bound."""
        bounds = zip(("since", "before"), self, strict=True)
        return " and".join(
            f" {word} {datetime.fromtimestamp(time):%Y-%m-%d %H:%M}"
            for word, time in bounds
            if time is not None
        )


ALWAYS = Period()


def _moment(flag: str, text: str, now: float) -> float:
    words = text.lower().replace(" ", "")
    if re.fullmatch(f"(?:{_TERM})+", words):
        return max(now - sum(float(n) * _SECONDS[unit] for n, unit in re.findall(_TERM, words)), 0)
    try:
        moment = datetime.fromisoformat(text.strip())
        if flag == "--until" and len(words) <= len("2026-12-31"):
            moment += timedelta(days=1)  # A date names its whole day.
        return moment.timestamp()
    except (ValueError, OverflowError):
        raise UsageError(
            f"{flag} takes an age such as 7d or 12h, a date such as 2026-12-24, or a time such "
            f"as 2026-12-24T09:30; not {text!r}."
        ) from None
