"""A code block, highlighted a few lines at a time.

pygments cannot resume, and lexing the whole block again for each line would be quadratic. So each
batch is lexed with some context. Before it go the lines that enclose it, judged by their
indentation, with the line that opened any string or comment that is still open. After it go the
usual closing delimiters, since many lexers only know a string or comment by seeing its end.
"""

import re

from actors.terminal.markdown.containers import dedent, indent_of
from actors.terminal.markdown.syntax import LINE_LIMIT_CHARACTERS, Lexed, lex
from actors.terminal.text import Line

BATCH_LINES = 8

_CONTEXT_LIMIT_LINES = 8
_CLOSERS = "*/ --> ]] -} *) #> \"\"\" ''' ` </script></style>\n=end\n"
_HEREDOC = re.compile(r"<<[-~<]? ?['\"\\]?(\w+)")
_LANGUAGE = re.compile(r"[\w+#./-]*")


class CodeBlock:
    def __init__(self, fence: str, label: str, indent: int) -> None:
        """`fence` is empty for a block that is marked by its indentation."""
        self.label = label.strip("{.}")
        self.is_verbatim = False
        """True once the block's lines turn out not to share the indentation of its fence."""
        self._language = _LANGUAGE.findall(self.label)[0]
        self._fence = fence
        self._indent = indent
        self._batch: tuple[str, ...] = ()
        self._context: tuple[str, ...] = ()
        self._in_literal = False
        self._held_blank_lines = 0

    def holds(self, is_contained: bool, text: str) -> bool:
        """Whether a line is in this block. Fenced code always is: models often omit the indent."""
        if self._fence:
            return True
        return is_contained and (indent_of(text) >= self._indent or not text.strip())

    def is_closed_by(self, text: str) -> bool:
        marks = text.strip()
        if not self._fence or not marks.startswith(self._fence):
            return False
        return not marks.strip(self._fence[0]) and indent_of(text) < self._indent + 4

    def add(self, text: str) -> list[Line]:
        if not self._fence and not text.strip():
            self._held_blank_lines += 1  # They are code only if more code follows.
            return []
        # Under a fence, a tab is content, as in a Makefile.
        indent = 0 if self.is_verbatim or (self._fence and text.startswith("\t")) else self._indent
        self._batch += (*[""] * self._held_blank_lines, dedent(text, indent))
        self._held_blank_lines = 0
        return self.flush() if len(self._batch) >= BATCH_LINES else []

    def flush(self) -> list[Line]:
        batch, self._batch = self._batch, ()
        if not batch:
            return []
        lines = [*self._enclosing(batch), *batch]
        heredoc_ends = "".join(f"{word}\n" for word in _HEREDOC.findall("\n".join(lines)))
        lexed = lex(lines, self._language, heredoc_ends + _CLOSERS)[-len(batch) :]
        for text, each in zip(batch, lexed, strict=True):
            self._remember(text, each)
        return [each.line for each in lexed]

    def _enclosing(self, batch: tuple[str, ...]) -> list[str]:
        if self._in_literal:
            return list(self._context)
        first = next((line for line in batch if line.strip()), "")
        closes_a_sibling = first.lstrip().startswith(("}", "]", ")", "</", "{"))
        return [
            line for line in self._context if indent_of(line) < indent_of(first) + closes_a_sibling
        ]

    def _remember(self, text: str, lexed: Lexed) -> None:
        if text.strip() and len(text) <= LINE_LIMIT_CHARACTERS and not self._in_literal:
            indent = indent_of(text)
            outer = [line for line in self._context if indent_of(line) < indent]
            self._context = (*outer[: _CONTEXT_LIMIT_LINES - 1], text)
        self._in_literal = lexed.ends_in_literal
