"""Properties of the parsers for text: keys, references, commands, YAML and markdown."""

import shlex
from itertools import pairwise
from pathlib import Path

from actors.terminal.keys.decoder import Decoder, Pasted
from actors.terminal.keys.names import Key
from actors.terminal.markdown.stream import MarkdownStream
from actors.terminal.text import line_width, plain
from actors.tools.shell_syntax import split_command
from events.mentions import find_mentions
from store.config.yamlfile import Document, YamlError
from tests.fuzz.splitting import splits
from tests.kit.markdown import render

START, END = b"\x1b[200~", b"\x1b[201~"


def _strokes(chunks):
    decoder = Decoder()
    strokes = [stroke for chunk in chunks for stroke in decoder.feed(chunk)] + decoder.flush()
    assert decoder.patience_s == float("inf")
    return strokes


def _meaning(strokes):
    """Timing alone tells typing from an unmarked paste, so both become their characters."""
    blanks = {"enter", "tab", "ctrl+j"}
    for stroke in strokes:
        if not isinstance(stroke, Key):
            yield from (character for character in stroke.text if character not in "\r\n\t")
        elif stroke.name not in blanks:
            yield stroke


def keys(data):
    whole = list(_meaning(_strokes([data])))
    for chunks in splits(data):
        assert list(_meaning(_strokes(chunks))) == whole
    return bool(whole)


def paste(data):
    """Whatever a paste holds, all of it arrives and none of it is a key."""
    body = data.partition(END)[0]
    text = body.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")
    for chunks in splits(START + body + END + b"\x01"):
        assert _strokes(chunks) == [Pasted(text)] * bool(text) + [Key("ctrl+a")]
    return bool(text)


def references(data):
    text = data.decode(errors="replace")
    mentions = find_mentions(text)
    for mention in mentions:
        assert text[mention.start] == "@" and mention.readings
        for name, end in mention.readings:
            written = text[mention.start : end]
            assert name and end <= len(text)
            assert name in written or name in written.replace("\\ ", " ")
    assert all(first.readings[0].end <= second.start for first, second in pairwise(mentions))
    return bool(mentions)


def shell(data):
    """No command is ever run: `shlex` is the second opinion."""
    text = data.decode(errors="replace")
    if (commands := split_command(text)) is None:
        return False
    assert all(commands)
    quoted = (" ".join("'" + w.replace("'", "'\\''") + "'" for w in words) for words in commands)
    again = split_command(" && ".join(quoted))
    assert again == commands or any({"=", "%"} & set(words[0]) for words in commands)
    if not set(text) & set(";|&>\n$`"):  # `shlex` knows no operators, and keeps `\$` in quotes.
        assert commands == (tuple(shlex.split(text)),)
    return True


def yaml(data):
    try:
        document = Document(Path("fuzz.yaml"), data.decode(errors="replace"))
    except YamlError as error:
        assert str(error).startswith("fuzz.yaml")
        return False
    for key in document.values:
        document.as_written(key)
        assert str(document.error(key, "is wrong")).endswith("is wrong")
    return True


def markdown(data):
    text, columns = data.decode(errors="replace"), 8 + len(data) % 80
    whole = render(text, columns)
    assert all(character >= " " or character == "\t" for row in whole for character in plain(row))
    for chunks in splits(text):
        stream = MarkdownStream(columns)
        rows = [row for chunk in chunks for row in stream.feed(chunk)]
        assert all(line_width(row) < columns for row in stream.tail(3))
        assert rows + stream.finish() == whole
    return bool(whole)
