"""Finds what one mention names, and stores it in the session."""

import hashlib
import os
import unicodedata
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import trio

from actors.base import Host
from actors.references import files
from actors.references.download import download_image, label_of
from actors.references.limits import Missed, Refused, check_kind, check_size
from actors.world.images import ImageTooLarge, NotAnImage, fit_image
from events.content import TEXT_LIMIT_BYTES, Content, MediaPart, Source, TextPart, repair
from events.mcp import ResourceRead
from events.media import ATTACHMENT_LIMIT_BYTES, is_image, media_type_of
from events.mentions import Mention, Reading, resource_in
from events.model import Model
from events.regex import regex
from events.settings import Settings
from events.turns import ExpansionWanted
from store.errors import TroupeError
from store.memory.folder import Memory
from store.textfile import NotText, decode, encoding_note

_ATTACHMENT_TOKENS = 1000
"""A placeholder: only the provider knows what a document or a recording costs."""
_FILE_URI = regex(r"(?i)file:(?://[^/]*)?(/[^?#]*)")
_PATH_LIKE = regex(r"^(\.{1,2}|~)?/\S|\w\.[A-Za-z]\w{0,4}$|\w \w")


class Found(NamedTuple):
    label: str
    end: int
    part: TextPart | MediaPart | None
    """None if an earlier mention in this prompt has attached the same thing."""
    ends_line: bool = False


class Unresolved(NamedTuple):
    warning: str = ""


class Resolver:
    """Serves one prompt. It raises `Refused`, and `OSError` if the session cannot be written."""

    def __init__(
        self,
        wanted: ExpansionWanted,
        model: Model,
        host: Host,
        memory: Memory,
        settings: Settings,
        progress: Callable[[int], None],
        read_resource: Callable[[str, str], Awaitable[ResourceRead]],
    ) -> None:
        self._read_resource = read_resource
        self._text, self._turn, self._model = wanted.text, wanted.turn, model
        self._host, self._blobs, self._memory = host, host.session.blobs, memory
        self._permission, self._progress = settings.permission, progress
        self._deny_list = host.deny_list(settings)
        self._secrets = host.secrets(settings)
        self._included: set[Path | str] = set()
        self.seen: list[tuple[str, str]] = []
        """The resolved path and the hash of each text file that was attached."""

    async def resolve(self, mention: Mention) -> Found | Unresolved:
        if reading := resource_in(self._text, mention):
            servers = await trio.to_thread.run_sync(self._host.mcp_servers)
            if reading.name.partition(":")[0] in servers:
                label = self._text[mention.start : reading.end]
                try:
                    return await self._resource(label, reading)
                except Missed as reason:
                    return _missed(label, reason)
        if mention.kind != "url":
            return await trio.to_thread.run_sync(self._look_up, mention, abandon_on_cancel=True)
        url, end = mention.readings[0]
        label = f"@{label_of(url)}"
        if url in self._included:
            return Found(label, end, None)
        try:
            data = await download_image(url, self._permission, self._progress)
            check_kind(label, "image/*", self._model)
            fit = partial(self._image, label, data, Source("url", label[1:], self._turn))
            part = await trio.to_thread.run_sync(fit, abandon_on_cancel=True)
        except Missed as reason:
            return _missed(label, reason)
        self._included.add(url)
        return Found(label, end, part)

    async def _resource(self, label: str, reading: Reading) -> Found:
        if reading.name in self._included:
            return Found(label, reading.end, None)
        server, _, uri = reading.name.partition(":")
        if (file := _FILE_URI.match(uri)) and self._deny_list.covers(Path(unquote(file[1]))):
            raise Missed("it is on the deny list")
        read = await self._read_resource(server, uri)
        if not (content := read.content):
            raise Missed(read.problem.removesuffix("."))
        self._included.add(reading.name)
        source = Source("resource", reading.name, self._turn)
        if not read.media_type:
            return Found(label, reading.end, TextPart(source, content), read.ends_line)

        def as_part() -> MediaPart:
            return self._media(label, self._blobs.get(content.blob), read.media_type, source)

        return Found(label, reading.end, await trio.to_thread.run_sync(as_part))

    def _look_up(self, mention: Mention) -> Found | Unresolved:
        for reading in mention.readings:
            label = self._text[mention.start : reading.end]
            try:
                path = self._locate(reading.name) if mention.kind == "name" else None
                if path and os.path.isfile(path):  # noqa: PTH113 (`Path.is_file` can raise.)
                    return self._file(label, reading, path)
                if found := self._entry(label, reading, is_paste=mention.kind == "paste"):
                    return found
                if path:  # It is not a file, and the attempt to read it tells the user why.
                    return self._file(label, reading, path)
            except Missed as reason:
                return _missed(label, reason)
        return self._unknown(mention)

    def _unknown(self, mention: Mention) -> Unresolved:
        """Handles, decorators and package scopes are ordinary text, and get no warning."""
        if mention.readings[0].name.startswith("paste:"):
            label = f"@{mention.readings[0].name}"
            return _missed(label, "this folder's memory has no such paste")
        for name, end in reversed(mention.readings):
            parent = name.rpartition("/")[0]
            if _PATH_LIKE.search(name) or (parent and self._locate(parent)):
                return _missed(self._text[mention.start : end], "there is no such file")
        return Unresolved()

    def _locate(self, name: str) -> Path | None:
        return files.locate(name, self._host.folder, self._host.environment.get("HOME", ""))

    def _file(self, label: str, reading: Reading, path: Path) -> Found:
        if path in self._included:
            return Found(label, reading.end, None)
        if self._deny_list.covers(path):
            raise Missed("it is on the deny list")
        source = Source("file", reading.name, self._turn)
        if media_type := media_type_of(path.name):
            found = Found(label, reading.end, self._attachment(label, path, media_type, source))
        else:
            data = files.read_file(path, label, TEXT_LIMIT_BYTES)
            try:
                decoded = decode(data)
            except NotText as error:
                raise Missed(error) from error
            if note := encoding_note(decoded.encoding):
                label = f"{label}, {note}"
            text = self._secrets.mask(decoded.text, path.name)
            found = self._quoted(label, reading, text, source)
            self.seen.append((repair(os.path.realpath(path)), hashlib.sha256(data).hexdigest()))
        self._included.add(path)
        return found

    def _entry(self, label: str, reading: Reading, *, is_paste: bool) -> Found | None:
        key = reading.name
        if key in self._included and not is_paste:
            return Found(label, reading.end, None)
        try:
            is_known = key in self._keys or unicodedata.normalize("NFC", key) in self._keys
            text = self._memory.get_text(key) if is_known else None
        except (OSError, TroupeError) as error:
            raise Missed(f"memory cannot be read ({error})") from error
        if text is None:
            return None
        self._included.add(key)
        source = Source("paste" if is_paste else "memory", key, self._turn)
        return self._quoted(label, reading, text, source)

    @cached_property
    def _keys(self) -> frozenset[str]:
        return frozenset(self._memory.keys())

    def _quoted(self, label: str, reading: Reading, text: str, source: Source) -> Found:
        part = TextPart(source, self._blobs.put_text(text))
        return Found(label, reading.end, part, ends_line=not text or text.endswith("\n"))

    def _attachment(self, label: str, path: Path, media_type: str, source: Source) -> MediaPart:
        data = files.read_file(path, label, ATTACHMENT_LIMIT_BYTES)
        return self._media(label, data, media_type, source)

    def _media(self, label: str, data: bytes, media_type: str, source: Source) -> MediaPart:
        if not data:
            raise Missed("it is empty")
        check_kind(label, media_type, self._model)
        if is_image(media_type):
            return self._image(label, data, source)
        check_size(label, len(data), self._model.media_limit_bytes)
        content = Content("", self._blobs.put(data), len(data), _ATTACHMENT_TOKENS)
        return MediaPart(source, content, media_type)

    def _image(self, label: str, data: bytes, source: Source) -> MediaPart:
        try:
            picture = fit_image(data, self._model.media, self._model.media_limit_bytes)
        except NotAnImage as error:
            raise Missed(error) from error
        except ImageTooLarge as error:
            raise Refused(f"Not sent: {label} is too large: {error}. Scale it down.") from error
        return picture.stored(self._blobs, source)


def _missed(label: str, reason: object) -> Unresolved:
    return Unresolved(f"{label} was not attached: {reason}.")
