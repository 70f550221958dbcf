"""Reads a text file, a notebook or a PDF as numbered lines, a page at a time, or an image."""

import io
import time
from collections.abc import Callable
from typing import Annotated, BinaryIO, NamedTuple, TextIO

import msgspec
import trio

from actors.tools import files
from actors.tools.base import Arguments, Output, Tool, ToolContext, ToolError
from actors.tools.notebook import as_cells
from actors.tools.pdf import PdfReader
from actors.tools.seen import LAST_LINE, Stretches
from actors.world.images import ImageTooLarge, NotAnImage, fit_image
from events.content import repair
from events.media import ATTACHMENT_LIMIT_BYTES, is_image, media_type_of
from events.tools import Plan
from events.units import counted, format_bytes
from store.textfile import decode, decode_stream, encoding_note, with_lf

_SKIP_CHARACTERS = 64 * 1024
_PDF_LIMIT_BYTES = 100 * 1024 * 1024
_COUNT_LIMIT_S = 2


class ReadArguments(Arguments, frozen=True):
    file_path: Annotated[str, msgspec.Meta(min_length=1)]
    offset: Annotated[int, msgspec.Meta(ge=0)] = 1
    limit: Annotated[int, msgspec.Meta(ge=0)] = 0
    column: Annotated[int, msgspec.Meta(ge=0, le=files.EDITABLE_BYTES)] = 1


class _Page(NamedTuple):
    text: str
    """With its note."""
    line_count: int
    unread: Stretches = ()


class ReadFile(Tool[ReadArguments]):
    name = "read_file"
    read_only = True
    arguments = ReadArguments

    async def inspect(self, arguments: ReadArguments, context: ToolContext) -> Plan:
        name = arguments.file_path
        return await files.in_thread(name, lambda: files.plan_reading(name, context))

    async def run(self, arguments: ReadArguments, plan: Plan, context: ToolContext) -> Output:
        return await files.in_thread(plan.subject, lambda: _read(arguments, plan, context))


def _read(arguments: ReadArguments, plan: Plan, context: ToolContext) -> Output:
    name = plan.subject
    try:
        file = files.open_regular(files.approved_path(plan, context.folder))
    except FileNotFoundError:
        raise files.missing(name, context) from None
    seen: tuple[tuple[str, str], ...] = ()
    with file:
        if is_image(media_type_of(plan.path)):
            return _read_image(file, name)
        data = file.read(files.EDITABLE_BYTES + 1)
        if data.startswith(b"%PDF-") or (plan.path.lower().endswith(".pdf") and b"%PDF-" in data):
            whole, note = _pdf_text(data, file, name, context), "the text of a PDF"
        elif len(data) <= files.EDITABLE_BYTES:
            seen = ((plan.path, files.sha256(data)),)
            whole, note = _text(data, plan.path)
        else:
            file.seek(0)
            stream = decode_stream(file)
            page = _page(stream, arguments, context.page_bytes, context.secrets.mask_excerpt)
            return _output(page, encoding_note(stream.encoding), name, arguments, seen)
    # Masked before it is paged, as a page from the middle of a key looks harmless.
    masked = io.StringIO(context.secrets.mask(whole, plan.path))
    return _output(_page(masked, arguments, context.page_bytes, str), note, name, arguments, seen)


def _output(
    page: _Page,
    note: str,
    name: str,
    arguments: ReadArguments,
    seen: tuple[tuple[str, str], ...],
) -> Output:
    text, summary = page.text, counted(page.line_count, "line")
    if note:
        text, summary = f"[{name}, {note}]\n{text}", f"{summary}, {note}"
    elif name != arguments.file_path:
        text = f"[The file's name is {name}]\n{text}"
    return Output(text, summary=summary, seen=seen, unread=page.unread if seen else ())


def _text(data: bytes, path: str) -> tuple[str, str]:
    decoded = decode(data)
    if (cells := as_cells(path, decoded.text)) is not None:
        return with_lf(cells), "a notebook's cells"
    return decoded.text, encoding_note(decoded.encoding)


def _pdf_text(start: bytes, file: BinaryIO, name: str, context: ToolContext) -> str:
    data = start + file.read(_PDF_LIMIT_BYTES + 1 - len(start))
    if len(data) > _PDF_LIMIT_BYTES:
        raise ToolError(f"{name} is over {format_bytes(_PDF_LIMIT_BYTES)}. Use bash_exec.")
    return with_lf(repair(context.resources.of(PdfReader).text_of(data, name)))


def _read_image(file: BinaryIO, name: str) -> Output:
    data = file.read(ATTACHMENT_LIMIT_BYTES + 1)
    if len(data) > ATTACHMENT_LIMIT_BYTES:
        raise ToolError(f"{name} is over the limit of {format_bytes(ATTACHMENT_LIMIT_BYTES)}.")
    try:
        image = fit_image(data)
    except (NotAnImage, ImageTooLarge) as error:
        raise ToolError(f"{name} cannot be shown: {error}.") from error
    summary = f"image, {image.width}×{image.height}"
    return Output(f"[{name}: {summary}]", summary=summary, images=(image,))


def _page(
    stream: TextIO, arguments: ReadArguments, size_bytes: int, mask: Callable[[str], str]
) -> _Page:
    """`mask` is for a line that gets cut."""
    first, column = max(arguments.offset, 1), max(arguments.column, 1)
    passed = 0
    while passed < first - 1 and _skip_line(stream):
        passed += 1
    lines: list[str] = []
    room_bytes, way_on = size_bytes, ""
    # Reading past the page's end lets a secret that straddles it be seen whole.
    while not way_on and (line := stream.readline(column + 2 * size_bytes)):
        passed += 1
        is_whole = line.endswith("\n") or not _skip_line(stream)
        if column > 1 or len(line) > size_bytes // 4:
            line = mask(line)
        numbered = f"{passed}\t{line[column - 1 :] or chr(10)}"
        room_bytes -= len(numbered.encode())
        if not lines and (room_bytes < 0 or not is_whole):
            start = line[column - 1 :].encode()[:size_bytes].decode(errors="ignore").rstrip("\n")
            lines.append(f"{passed}\t{start}")
            column += len(start)
            way_on = f" Line {passed} is cut. Read on with offset={passed}, column={column}."
        elif room_bytes < 0 or not is_whole or 0 < arguments.limit == len(lines):
            way_on = f" Read on with offset={passed}."
        else:
            lines.append(numbered)
        column = 1
    if not lines and passed:
        raise ToolError(f"offset={first} is past the end: {counted(passed, 'line')} in all.")
    text = "".join(lines)
    if not way_on and first == 1:
        return _Page(text or "[The file is empty.]", len(lines))
    note = f"[Lines {first}-{first + len(lines) - 1} of {_total(stream, passed)}.{way_on}]"
    unread = ((1, first - 1),) * (first > 1) + ((passed, LAST_LINE),) * bool(way_on)
    return _Page(text.removesuffix("\n") + "\n" * bool(lines) + note, len(lines), unread)


def _total(stream: TextIO, passed: int) -> str:
    end, last = time.monotonic() + _COUNT_LIMIT_S, "\n"
    while block := stream.read(_SKIP_CHARACTERS):
        trio.from_thread.check_cancelled()
        passed, last = passed + block.count("\n"), block[-1]
        if time.monotonic() > end:
            return f"at least {passed}"
    return str(passed + (last != "\n"))


def _skip_line(stream: TextIO) -> bool:
    found = False
    while piece := stream.readline(_SKIP_CHARACTERS):
        trio.from_thread.check_cancelled()
        found = True
        if piece.endswith("\n"):
            break
    return found
