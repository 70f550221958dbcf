"""The characters that draw markdown's structure."""

from typing import NamedTuple


class Glyphs(NamedTuple):
    bullets: str
    """One bullet character for each level of nesting."""
    to_do: str
    done: str
    bar: str
    rule: str
    title_rule: str
    crossing: str
    code_start: str
    code_end: str
    ellipsis: str


UNICODE = Glyphs("•◦▪", "☐", "✓", "│", "─", "━", "┼", "╭─", "╰─", "…")
ASCII = Glyphs("-", "[ ]", "[x]", "|", "-", "=", "+", "--", "--", "...")
