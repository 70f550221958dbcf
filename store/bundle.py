"""A session in one zip file. Bundles are untrusted, so they are read in place, never unpacked."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, BinaryIO

import msgspec

from events.regex import regex
from store.blobs import BlobError, Blobs
from store.errors import TroupeError

SUFFIX = ".troupe"
FORMAT = "troupe-bundle"
VERSION = 1
LIMIT_BYTES = 4_000_000_000
_MANIFEST_LIMIT_BYTES = 16_000_000
_MANIFEST, _LOG, _FILES = "bundle.json", "events.jsonl", "files.pack"
_MEMBER = regex(r"bundle\.json|events\.jsonl|files\.pack|blobs/(?:[0-9a-f]{64})?")
# zipfile raises RuntimeError for encryption, and ValueError for a bad name or offset.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


class BundleError(TroupeError):
    pass


class Manifest(msgspec.Struct, frozen=True):
    format: str
    version: int
    session: str = ""
    left_out: tuple[str, ...] = ()
    """The private blobs that were omitted. Only messages use this; `verify` reads the log."""
    gap: str = ""
    """Why its log may not be the whole session, if there was a reason when it was exported."""


def is_bundle(path: Path) -> bool:
    try:
        return path.is_file() and (path.suffix == SUFFIX or zipfile.is_zipfile(path))
    except OSError:  # Such as a name that is too long for a path.
        return False


class Bundle:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._reporting_damage():
            self._zip = zipfile.ZipFile(path)
        self.manifest = self._read_manifest()
        self._check_members()

    def open_log(self) -> AbstractContextManager[IO[bytes]]:
        return self._open(_LOG)

    @property
    def log_bytes(self) -> int:
        return self._zip.getinfo(_LOG).file_size if _LOG in self._zip.NameToInfo else 0

    @property
    def has_files(self) -> bool:
        return _FILES in self._zip.NameToInfo

    def open_files(self) -> AbstractContextManager[IO[bytes]]:
        """The checkpoints, as a git pack."""
        return self._open(_FILES)

    def read_blob(self, name: str) -> bytes:
        if f"blobs/{name}" not in self._zip.NameToInfo:
            if name in self.manifest.left_out:
                raise BlobError("private data, left out of the bundle")
            raise BlobError(f"blob {name} is missing from the bundle")
        return self._read(f"blobs/{name}")

    def read_log(self) -> bytes:
        return self._read(_LOG)

    def _read(self, name: str) -> bytes:
        with self._open(name) as file:
            # Given no size, zipfile unpacks gigabytes before it cuts them to the declared one.
            return file.read(self._zip.getinfo(name).file_size)

    @contextmanager
    def _open(self, name: str) -> Iterator[IO[bytes]]:
        if name not in self._zip.NameToInfo:
            raise self._damaged(f"it has no {name}")
        # zipfile puts no limit on how much the other compression methods unpack.
        if self._zip.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise self._damaged(f"{name} is packed by an unknown method")
        if not 0 <= self._zip.getinfo(name).header_offset < self.path.stat().st_size:
            raise self._damaged(f"{name} lies outside the file")
        with self._reporting_damage(), self._zip.open(name) as file:
            yield file

    def _read_manifest(self) -> Manifest:
        with self._open(_MANIFEST) as file:
            try:
                manifest = msgspec.json.decode(file.read(_MANIFEST_LIMIT_BYTES), type=Manifest)
            except msgspec.DecodeError as error:
                raise self._damaged(f"{_MANIFEST}: {error}") from None
        if manifest.format == FORMAT and manifest.version > VERSION:
            raise BundleError(
                f"{self.path} is a bundle of version {manifest.version}, and this troupe reads "
                f"up to version {VERSION}. Upgrade troupe to open it."
            )
        if manifest.format != FORMAT or not re.fullmatch(r"[\w.-]{1,255}", manifest.session):
            raise self._damaged(f"{_MANIFEST} names no troupe session")
        return manifest

    def _check_members(self) -> None:
        members = self._zip.infolist()
        for member in members:
            if not _MEMBER.fullmatch(member.filename):
                raise self._damaged(f"{member.filename[:100]!r} does not belong in one")
        # zipfile yields no more than the size that a member declares.
        if sum(member.file_size for member in members) > LIMIT_BYTES:
            raise BundleError(f"{self.path} unpacks to more than a bundle's limit of 4 GB.")

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise self._damaged(str(error) or "it is cut short") from None

    def _damaged(self, fault: str) -> BundleError:
        return BundleError(
            f"{self.path} is damaged or is not a bundle ({fault}). Have it exported again."
        )


class BundledBlobs(Blobs):
    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle.path)
        self._bundle = bundle

    def _read(self, name: str) -> bytes:
        return self._bundle.read_blob(name)


def write_zip(
    file: BinaryIO,
    manifest: Manifest,
    log: Iterable[bytes],
    blobs: Iterable[tuple[str, bytes]],
    files: Iterable[bytes] | None = None,
) -> None:
    size_bytes = 0

    def within_limit(data: bytes) -> bytes:
        nonlocal size_bytes
        size_bytes += len(data)
        if size_bytes > LIMIT_BYTES:
            raise BundleError(
                "The session is over a bundle's limit of 4 GB. "
                "`troupe fork --at TURN` makes a shorter one."
            )
        return data

    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_MANIFEST, within_limit(msgspec.json.encode(manifest)))
        with archive.open(_LOG, "w", force_zip64=True) as member:
            member.writelines(map(within_limit, log))
        for name, data in blobs:
            archive.writestr(f"blobs/{name}", within_limit(data))
        if files is not None:  # A pack is compressed already, so it is stored as it is.
            with archive.open(zipfile.ZipInfo(_FILES), "w", force_zip64=True) as member:
                member.writelines(map(within_limit, files))
