"""Reads a text file, a page at a time, or an image."""

import io
from typing import Annotated, BinaryIO, TextIO

import msgspec
import trio

from actors.tools import files
from actors.tools.base import Arguments, Output, Tool, ToolContext, ToolError
from actors.world.images import ImageTooLarge, NotAnImage, fit_image
from events.media import ATTACHMENT_LIMIT_BYTES, is_image, media_type_of
from events.tools import Plan
from events.units import counted, format_bytes
from store.textfile import decode, decode_stream, encoding_note

_SKIP_CHARACTERS = 64 * 1024


class ReadArguments(Arguments, frozen=True):
    file_path: Annotated[str, msgspec.Meta(min_length=1)]
    offset: Annotated[int, msgspec.Meta(ge=0)] = 1
    limit: Annotated[int, msgspec.Meta(ge=0)] = 0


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
    seen: tuple[tuple[str, str], ...] = ()
    with files.open_regular(files.approved_path(plan, context.folder)) as file:
        if is_image(media_type_of(plan.path)):
            return _read_image(file, plan.subject)
        data = file.read(files.EDITABLE_BYTES + 1)
        if len(data) <= files.EDITABLE_BYTES:
            seen = ((plan.path, files.sha256(data)),)
            decoded = decode(data)
            # Masked before it is paged, as a page from the middle of a key looks harmless.
            stream: TextIO = io.StringIO(context.secrets.mask(decoded.text, plan.path))
            encoding = decoded.encoding
        else:
            file.seek(0)
            stream = decode_stream(file)
            encoding = stream.encoding
        text, line_count = _page(stream, max(arguments.offset, 1), arguments.limit, context)
    summary = counted(line_count, "line")
    if note := encoding_note(encoding):
        text, summary = f"[{plan.subject}, {note}]\n{text}", f"{summary}, {note}"
    return Output(text, summary=summary, seen=seen)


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


def _page(stream: TextIO, first: int, limit: int, context: ToolContext) -> tuple[str, int]:
    skipped = 0
    while skipped < first - 1 and _skip_line(stream):
        skipped += 1
    lines: list[str] = []
    room_bytes = context.page_bytes
    while line := stream.readline(context.page_bytes + 1):
        room_bytes -= len(line.encode())
        if room_bytes < 0 and not lines:
            return _start_of_long_line(line, first, context), 1
        if room_bytes < 0 or 0 < limit == len(lines):
            following = first + len(lines)
            note = f"[Lines {first}-{following - 1}. Read on with offset={following}.]"
            return "".join(lines) + note, len(lines)
        lines.append(line)
    if not lines and skipped:
        raise ToolError(f"offset={first} is past the end: {counted(skipped, 'line')} in all.")
    return "".join(lines) or "[The file is empty.]", len(lines)


def _skip_line(stream: TextIO) -> bool:
    found = False
    while piece := stream.readline(_SKIP_CHARACTERS):
        trio.from_thread.check_cancelled()
        found = True
        if piece.endswith("\n"):
            break
    return found


def _start_of_long_line(line: str, number: int, context: ToolContext) -> str:
    size_bytes = context.page_bytes
    start = context.secrets.mask_excerpt(line.encode()[:size_bytes].decode(errors="ignore"))
    return (
        f"{start}\n[Line {number} is cut at {size_bytes:,} bytes; bash_exec can show the"
        f" rest. Any next line is at offset={number + 1}.]"
    )
