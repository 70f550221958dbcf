"""`troupe export`."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name

from events.text import printable
from events.units import format_bytes
from replay.audit.gaps import gap_in
from store.atomic import replacing
from store.checkpoints.report import some_of
from store.checkpoints.snapshots import LEFT_OUT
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
_ONLY_BUNDLES = "Only a bundle can hold files, as in: --with-files -o FILE.troupe"


def run(arguments: Namespace) -> int:
    if arguments.to is not None and arguments.format != "otlp":
        raise UsageError("--to needs --format otlp.")
    if arguments.format in ("parquet", "otlp"):
        if arguments.with_files:
            raise UsageError(_ONLY_BUNDLES)
        from troupe.commands import export_team

        return export_team.run(arguments)
    if arguments.all or arguments.with_content:
        raise UsageError("--all and --with-content need --format parquet or --format otlp.")
    output = None if arguments.output in (None, "-") else Path(arguments.output)
    form = FORMATS[arguments.format] if arguments.format else _by_ending(output)
    if arguments.with_files:
        if form is not FORMATS["bundle"]:
            raise UsageError(_ONLY_BUNDLES)
        form = replace(form, writer="replay.export.bundle:write_bundle_with_files")
    session = named_session(arguments.id)
    if gap := gap_in(session):
        print(printable(f"Warning: this may not be the whole session, as {gap}."), file=sys.stderr)
    if output:
        with_secrets = _write_file(form, session, output)
        if arguments.with_files:
            _warn_of_files(with_secrets)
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


def _write_file(form: Format, session: Session, output: Path) -> Sequence[str]:
    """Returns the files in it that seem to hold a secret."""
    if output.exists() and (not output.is_file() or output.samefile(session.log)):
        raise UsageError(f"{output} is the session itself, or not a plain file. Give another -o.")
    try:
        with progress("Exporting"), replacing(output.resolve(), mode=0o600) as file:
            with_secrets = resolve_name(form.writer)(session, file) or ()
    except OSError as error:
        raise TroupeError(f"{output} was not written: {error.strerror}.") from None
    size = format_bytes(output.stat().st_size)
    print(printable(f"Wrote session {session.id} to {output} ({size})."), file=sys.stderr)
    return with_secrets


def _warn_of_files(with_secrets: Sequence[str]) -> None:
    lines = [
        "Warning: it holds the real bytes of every recorded version of the folder's files, "
        "whoever wrote them. No secret in them is masked.",
        *([f"These seem to hold a secret: {some_of(with_secrets)}"] if with_secrets else []),
        f"Checkpoints leave out {LEFT_OUT}.",
    ]
    print(printable("\n".join(lines)), file=sys.stderr)
