"""Where troupe keeps its data."""

import fcntl
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from msgspec import Struct

from store.atomic import sync_folder


def make_private_folder(path: Path) -> Path:
    """Unlike `mkdir(parents=True)`, this makes the parents private too, and survives power loss."""
    if not path.is_dir():
        make_private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
        sync_folder(path.parent)
    return path


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Lock a folder while a file in it is replaced. A lock on the file would not survive that."""
    fd = os.open(make_private_folder(folder), os.O_RDONLY)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX)
        yield
    finally:
        os.close(fd)


class _UnderRoot:
    """An attribute of `Home` that is a fixed path under its root."""

    def __init__(self, relative: str) -> None:
        self.relative = relative

    def __get__(self, home: "Home", _: type) -> Path:
        return home.root / self.relative


class Home(Struct, frozen=True):
    root: Path
    settings = _UnderRoot("agent-loop-settings.yaml")
    harness = _UnderRoot("harness")
    skills = _UnderRoot("skills")
    prompts = _UnderRoot("prompts")
    themes = _UnderRoot("themes")
    credentials = _UnderRoot("credentials.yaml")
    price_cache = _UnderRoot("cache/prices.json")
    refusal_cache = _UnderRoot("cache/refused.json")
    models = _UnderRoot("models")
    vault = _UnderRoot("vault")

    @classmethod
    def of(cls, environment: Mapping[str, str]) -> "Home":
        return cls(Path(environment.get("TROUPE_HOME") or "~/.troupe").expanduser().absolute())

    def real_places(self, folder: Path) -> tuple[Path, ...]:
        """Where troupe's files really are. A part may be a link, as into a dotfiles repository."""
        root = Path(os.path.realpath(self.root))
        names = [part.relative for part in vars(Home).values() if isinstance(part, _UnderRoot)]
        if root in folder.parents:  # A project that is kept beside troupe's files is the user's.
            return tuple(Path(os.path.realpath(root / name)) for name in names)
        # Every call asks, so only the links are resolved. Nothing else leads out of the root.
        paths = (f"{root}/{name}" for name in names)
        linked = (p for p in paths if os.path.islink(p) or os.path.islink(p.rpartition("/")[0]))  # noqa: PTH114
        parts = (Path(os.path.realpath(path)) for path in linked)
        return (root, *(part for part in parts if not part.is_relative_to(root)))

    def project(self, folder: Path) -> Path:
        """A working folder's data directory: its name, made unique by a hash of its path."""
        name = re.sub(r"[^A-Za-z0-9_-]+", "-", folder.name).strip("-")[:40] or "folder"
        return self.vault / f"{name}-{sha256(os.fsencode(folder)).hexdigest()[:8]}"
