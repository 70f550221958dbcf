"""`troupe export`."""

import sys
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from events.text import printable
from events.units import format_bytes
from store.atomic import replacing
from store.errors import TroupeError, UsageError
from store.sessions import Session
from troupe.commands.common import named_session
from troupe.commands.progress import progress


@dataclass(frozen=True)
class Format:
    endings: tuple[str, ...]
    writer: str
    """The `module:function` that writes a session to a binary file. It is imported on first use."""
    is_text: bool = True


FORMATS = {
    "bundle": Format((".troupe",), "replay.export.bundle:write_bundle", is_text=False),
    "markdown": Format((".md", ".markdown"), "replay.export.markdown:write_markdown"),
    "html": Format((".html", ".htm"), "replay.inspector.document:write_html"),
    "asciicast": Format((".cast",), "replay.export.asciicast:write_asciicast"),
}


def run(arguments: Namespace) -> int:
    output = None if arguments.output in (None, "-") else Path(arguments.output)
    form = FORMATS[arguments.format] if arguments.format else _by_ending(output)
    session = named_session(arguments.id)
    if output:
        _write_file(form, session, output)
    elif form.is_text:
        resolve_name(form.writer)(session, sys.stdout.buffer)
    else:
        raise UsageError(f"This format needs a file, as in: -o {session.id}{form.endings[0]}")
    return 0


def _by_ending(output: Path | None) -> Format:
    for form in FORMATS.values():
        if output and output.suffix.lower() in form.endings:
            return form
    known = ", ".join(f"{name} ({form.endings[0]})" for name, form in FORMATS.items())
    raise UsageError(f"Give --format, or -o with a file that ends as one does: {known}.")


def _write_file(form: Format, session: Session, output: Path) -> None:
    if output.exists() and (not output.is_file() or output.samefile(session.log)):
        raise UsageError(f"{output} is the session itself, or not a plain file. Give another -o.")
    try:
        with progress("Exporting"), replacing(output.resolve(), mode=0o600) as file:
            resolve_name(form.writer)(session, file)
    except OSError as error:
        raise TroupeError(f"{output} was not written: {error.strerror}.") from None
    size = format_bytes(output.stat().st_size)
    print(printable(f"Wrote session {session.id} to {output} ({size})."), file=sys.stderr)
