"""Spares a scan git's search for new files, which is half its cost, where there can be none.

That search depends only on the index, on the entries of the folders that the index has files
in, and on their ignore files. A folder's time changes with its entries.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from store.checkpoints.snapshots import way_to
from store.visited import Visited, Walks


class UntrackedCache:
    def __init__(self, folder: Path, root: Path) -> None:
        """`root` is the top of the repository, whose ignore files count too."""
        self._folder = str(folder)
        self._fixed = [str(p) for p in (folder, *folder.parents) if p.is_relative_to(root)]
        self._index = ""
        self._folders: set[str] = set()
        """It has every folder that `_index` has a file in, and maybe some that are gone."""
        self._walks = Walks[list[str]]()

    def listing(
        self, index: str, folders: Callable[[], Iterable[str]], search: Callable[[], list[str]]
    ) -> list[str]:
        """What `search` gives under this index. `folders` lists the index's folders."""
        if index != self._index:  # Another session has made it.
            self._folders, self._index = set(folders()), index

        def search_afresh(visited: Visited) -> list[str]:
            below = (f"{self._folder}/{name}" for name in self._folders)
            for folder in sorted((*self._fixed, *below)):
                # A missing one cannot appear without a change to its folder, which came earlier.
                for path in filter(_exists, (folder, f"{folder}/.gitignore")):
                    with suppress(OSError):
                        visited.add(path)
            return search()

        return self._walks.found(index, search_afresh)

    def follow(self, old_index: str, index: str, stored: Iterable[str]) -> None:
        """`index` is `old_index` with these files stored, and maybe others dropped."""
        if old_index == self._index:
            parents = {path.rpartition("/")[0] for path in stored} - {""}
            self._folders.update(each for parent in parents for each in way_to(parent))
            self._index = index

    def forget(self) -> None:
        self._walks = Walks()


def _exists(path: str) -> bool:
    return os.access(path, os.F_OK)
