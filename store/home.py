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


class Home(Struct, frozen=True):
    root: Path

    @classmethod
    def of(cls, environment: Mapping[str, str]) -> "Home":
        return cls(Path(environment.get("TROUPE_HOME") or "~/.troupe").expanduser().absolute())

    @property
    def settings(self) -> Path:
        return self.root / "agent-loop-settings.yaml"

    @property
    def harness(self) -> Path:
        return self.root / "harness"

    @property
    def skills(self) -> Path:
        return self.root / "skills"

    @property
    def prompts(self) -> Path:
        return self.root / "prompts"

    @property
    def themes(self) -> Path:
        return self.root / "themes"

    @property
    def credentials(self) -> Path:
        return self.root / "credentials.yaml"

    @property
    def price_cache(self) -> Path:
        return self.root / "cache" / "prices.json"

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def vault(self) -> Path:
        return self.root / "vault"

    def project(self, folder: Path) -> Path:
        """A working folder's data directory: its name, made unique by a hash of its path."""
        name = re.sub(r"[^A-Za-z0-9_-]+", "-", folder.name).strip("-")[:40] or "folder"
        return self.vault / f"{name}-{sha256(os.fsencode(folder)).hexdigest()[:8]}"
