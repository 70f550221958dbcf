"""Making outside text safe to print."""

from events.regex import regex

_ESCAPES = regex(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f]"
)
_HIDDEN = regex(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_FENCE = regex("`{3,}")


def printable(text: str) -> str:
    """Without escape sequences and control characters, tab and newline apart."""
    return _ESCAPES.sub("", text)


def one_line(text: str, limit: int) -> str:
    line = " ".join(printable(text[: limit * 8]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def visible(text: str) -> str:
    """With controls and direction marks spelt out, for text that the user must judge in full."""
    return _HIDDEN.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def fenced(text: str, syntax: str = "") -> str:
    """A markdown code block that no line of `text` can end."""
    text = printable(text).rstrip()  # First, since dropping a control can join two runs of ticks.
    fence = "`" * max((len(run) + 1 for run in _FENCE.findall(text)), default=3)
    return f"{fence}{syntax}\n{text}\n{fence}"
