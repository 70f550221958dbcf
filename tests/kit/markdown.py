"""Markdown that arrives in one piece, which any split of it must equal."""

from actors.terminal.markdown.stream import MarkdownStream


def render(text, columns, ascii=False):
    stream = MarkdownStream(columns, ascii)
    return stream.feed(text) + stream.finish()
