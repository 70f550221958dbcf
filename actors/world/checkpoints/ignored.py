"""Which of a folder's present entries git ignores, by the rules that checkpoints go by."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from actors.world.checkpoints.scope import scope_of
from store.checkpoints.git import CheckpointStore, scratch_store
from store.home import Home


class IgnoreRules:
    def __init__(
        self, folder: Path, home: Home, environment: Mapping[str, str], scratch: CheckpointStore
    ) -> None:
        self._folder, self._scratch = folder, scratch
        self._scope = scope_of(folder, home.root, environment, scratch.path)
        # `check-ignore` takes no options for rules, but reads this file.
        with (scratch.path / "info/exclude").open("wb") as file:
            for option, _, value in (each.partition("=") for each in self._scope.exclusions):
                is_file = option == "--exclude-from"
                file.write((Path(value).read_bytes() if is_file else os.fsencode(value)) + b"\n")

    def ignored_among(self, paths: Collection[str]) -> set[str]:
        """The paths are relative to the folder."""
        found = self._scratch.ignored_among(paths, self._folder, self._scope.root)
        return set(found) - set(self._scope.tracked_but_ignored)


@contextmanager
def ignore_rules(
    folder: Path, home: Home, environment: Mapping[str, str] = os.environ
) -> Iterator[IgnoreRules]:
    with scratch_store() as scratch:
        yield IgnoreRules(folder, home, environment, scratch)
