"""Where skills, commands and agents are looked for: troupe's folders, then other programs'."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from store.config.trust import repository_root
from store.errors import TroupeError
from store.home import Home


class Place(NamedTuple):
    folder: Path
    within: Path | None
    """For a repository's folder, the root that no link may lead out of."""
    is_shared: bool = True
    """Other agents read it too, and users copy the same files to each agent's folder."""


class Names:
    """The first file to take a name keeps it."""

    def __init__(self) -> None:
        self._holders: dict[str, tuple[Path, Place]] = {}

    def take(self, name: str, path: Path, place: Place) -> bool:
        """False for what is likely another agent's copy. Any other clash raises `TroupeError`."""
        holder, holders_place = self._holders.setdefault(name, (path, place))
        if holder != path and (place == holders_place or not place.is_shared):
            raise TroupeError(f"{path}: `{name}` is defined by {holder}")
        return holder == path


class Places(NamedTuple):
    """The user's come first, so that a repository cannot take the place of one of those."""

    home: Home
    user_home: Path
    root: Path
    folder: Path

    @property
    def skills(self) -> list[Place]:
        own = Place(self.home.skills, None, is_shared=False)
        return self._all(own, (".agents/skills", ".claude/skills"), ".troupe/skills")

    @property
    def commands(self) -> list[Place]:
        own = Place(self.home.prompts, None, is_shared=False)
        return self._all(own, (".claude/commands",))

    @property
    def agents(self) -> list[Place]:
        own = Place(self.home.root / "agents", None, is_shared=False)
        return self._all(own, (".claude/agents",), ".troupe/agents")

    def _all(self, own: Place, shared: tuple[str, ...], *ours: str) -> list[Place]:
        places = [own, *(Place(self.user_home / name, None) for name in shared)]
        for base in dict.fromkeys((self.folder, self.root)):
            places += (Place(base / name, self.root, name in shared) for name in (*ours, *shared))
        # In the home folder, the user's places are the repository's too.
        first: dict[Path, Place] = {}
        return [place for place in places if first.setdefault(place.folder, place) is place]


def places_of(home: Home, folder: Path, environment: Mapping[str, str]) -> Places:
    user_home = Path(environment.get("HOME") or Path.home())
    return Places(home, user_home, repository_root(folder), folder)
