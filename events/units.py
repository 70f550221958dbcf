"""Durations (`90s`, `1h30m`) and sizes (`40k`), as people write and read them."""

import re

_NUMBER = r"\d{1,12}(?:\.\d+)?"
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
_FACTORS = {"": 1, "k": 1000, "m": 1_000_000}


def parse_duration_s(text: str) -> float:
    text = text.lower().replace(" ", "")
    if re.fullmatch(_NUMBER, text):
        return float(text)
    term = rf"({_NUMBER})(ms|h|m|s)"
    if not re.fullmatch(rf"(?:{term})+", text):
        raise ValueError("a duration such as 90s, 5m or 1h30m")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(term, text))


def parse_size(text: str) -> int:
    found = re.fullmatch(rf"({_NUMBER}) ?([km]?)", text.lower())
    if not found or (not found[2] and "." in found[1]):
        raise ValueError("a whole number such as 200 or 40k")
    return round(float(found[1]) * _FACTORS[found[2]])


def format_duration(duration_s: float) -> str:
    if 0 < duration_s < 1:
        return f"{duration_s:.2g}s"
    minutes, seconds = divmod(int(duration_s), 60)
    hours, minutes = divmod(minutes, 60)
    terms = ((hours, "h"), (minutes, "m"), (seconds, "s"))
    return "".join(f"{number}{unit}" for number, unit in terms if number) or "0s"


def capped(count: int) -> int:
    """A server or a stranger's log can give a number that no float holds."""
    return max(-(10**18), min(count, 10**18))


def format_share(part: int, whole: int) -> str:
    return f"{capped(part) / max(capped(whole), 1):.0%}"


def format_count(count: int) -> str:
    for factor, suffix in ((1_000_000, "M"), (1000, "k")):
        if count >= factor:
            return f"{capped(count) / factor:.1f}".removesuffix(".0") + suffix
    return str(count)


def format_bytes(size_bytes: int) -> str:
    for factor, suffix in ((10**9, "GB"), (10**6, "MB"), (1000, "KB")):
        if size_bytes >= factor:
            return f"{capped(size_bytes) / factor:.1f}".removesuffix(".0") + f" {suffix}"
    return f"{size_bytes} B"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_cost(cost_usd: float | None) -> str:
    if cost_usd is None:
        return "unknown"
    if 0 < cost_usd < 0.0001:
        return "<$0.0001"
    return f"${cost_usd:.4f}" if 0 < cost_usd < 0.1 else f"${cost_usd:,.2f}"
