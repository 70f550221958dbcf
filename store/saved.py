"""The files of `/save`, in the working folder's `sessions`."""

import json
import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote, unquote

import msgspec

from events.content import repair
from events.regex import regex
from events.units import format_bytes
from store.atomic import write_atomically
from store.errors import TroupeError
from store.home import make_private_folder
from store.saved_format import FORMAT, VERSION, Saved, flaws

FOLDER = "sessions"
LIMIT_BYTES = 256_000_000
_STEM_LIMIT_BYTES = 200
_ESCAPED = regex(r"\A\.|[%/\\\x00-\x1f\x7f]")


class SavedError(TroupeError):
    pass


class _Header(msgspec.Struct, frozen=True):
    """The fields that every version of the format has."""

    format: str = ""
    version: int = 0


def saved_path(folder: Path, name: str) -> Path:
    """The file for a saved name, escaped only where needed. No two names share a path."""
    name = repair(name)
    stem = _ESCAPED.sub(lambda found: "%2E" if found[0] == "." else quote(found[0], ""), name)
    path = folder / FOLDER / f"{stem}.json"
    if len(stem.encode()) <= _STEM_LIMIT_BYTES and not _is_another_spelling(path):
        return path
    start = stem.encode()[: _STEM_LIMIT_BYTES // 2].decode(errors="ignore")
    # Escaping never produces `%-`, so this cannot collide with a short name's path.
    return path.parent / f"{start}%-{sha256(name.encode()).hexdigest()[:32]}.json"


def _is_another_spelling(path: Path) -> bool:
    """Whether a case-insensitive file system resolves `path` to a file spelt differently."""
    return os.path.lexists(path) and all(each.name != path.name for each in path.parent.iterdir())


def name_of(path: Path, saved: Saved) -> str:
    """The name to show: the one stored in the file, or the file's own if it has been renamed."""
    is_original = saved_path(path.parent.parent, saved.name).name == path.name
    return saved.name if is_original else unquote(repair(path.stem))


def list_saved(folder: Path) -> list[Path]:
    """List the files that may be saved sessions, without opening them."""
    with suppress(OSError):
        return [path for path in (folder / FOLDER).glob("*.json") if _is_own_file(path)]
    return []


def find_saved(folder: Path, name: str) -> Path | None:
    """Find a saved session by its name, or failing that by its path."""
    with suppress(OSError):  # Such as a name that is too long for a path.
        if _is_own_file(path := saved_path(folder, name)):
            return path
        if ("/" in name or name.lower().endswith(".json")) and (folder / name).is_file():
            return folder / name
    return None


def _is_own_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink() and not path.parent.is_symlink()


def write_saved(folder: Path, saved: Saved) -> Path:
    data = msgspec.json.format(msgspec.json.encode(saved)) + b"\n"
    if len(data) > LIMIT_BYTES:
        raise SavedError(
            f"it is over the limit of {format_bytes(LIMIT_BYTES)}. "
            f"`troupe --resume {saved.session}` still resumes it."
        )
    if not folder.is_dir():
        raise SavedError(f"the working folder {folder} is gone.")
    place = folder / FOLDER
    if place.is_symlink() or (place.exists() and not place.is_dir()):
        raise SavedError(f"{place} is a link or a file, not a folder. Move it away first.")
    make_private_folder(place)
    path = saved_path(folder, saved.name)
    if os.path.lexists(path) and not _is_saved_session(path):
        raise SavedError(f"{path} exists and is not a saved session. Pick another name.")
    write_atomically(path, data, mode=0o600)
    return path


def _is_saved_session(path: Path) -> bool:
    try:
        return (
            _is_own_file(path) and msgspec.json.decode(_text(path), type=_Header).format == FORMAT
        )
    except (ValueError, msgspec.DecodeError, RecursionError):
        return False


def read_saved(path: Path) -> Saved:
    """Read and validate a saved session. Raises `SavedError` unless it can be resumed."""
    try:
        text = _text(path)
        # Unlike msgspec, this parser names a line, and lets a repeated key be seen.
        json.loads(text, object_pairs_hook=_refuse_repeated_keys)
        header = msgspec.json.decode(text, type=_Header)
        if header.format != FORMAT:
            raise SavedError(f"{path} is not a saved session. /save NAME writes one.")
        if header.version > VERSION:
            raise SavedError(
                f"{path} was saved by a newer troupe (version {header.version} of the format; "
                f"this one reads {VERSION}). Upgrade troupe to resume it."
            )
        saved = msgspec.json.decode(text, type=Saved)
        flaw = next(flaws(saved.turns), None)
    except UnicodeError:
        flaw = "it is not valid UTF-8"
    except RecursionError:
        flaw = "it is nested too deeply"
    except (ValueError, msgspec.DecodeError) as error:
        flaw = str(error)
    if flaw is not None:
        raise SavedError(f"{path} is not a valid saved session: {flaw}. Fix it, or save it again.")
    return saved


def _text(path: Path) -> str:
    if path.stat().st_size > LIMIT_BYTES:
        raise ValueError(f"it is over the limit of {format_bytes(LIMIT_BYTES)}")
    data = path.read_bytes()
    return data.decode(json.detect_encoding(data))


def _refuse_repeated_keys(pairs: list[tuple[str, object]]) -> None:
    seen: set[str] = set()
    for key, _ in pairs:
        if key in seen:
            raise ValueError(f"the key {key[:80]!r} comes twice in one object")
        seen.add(key)
