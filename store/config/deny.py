"""The `deny` setting: files that no tool or reference may read."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path


class DenyList:
    """Patterns read as in `.gitignore`, in any letter case. `~/` and absolute paths work too."""

    def __init__(self, patterns: Sequence[str], folder: Path, home: str) -> None:
        self.patterns = tuple(patterns)
        self._folder = folder
        self._matchers: list[Callable[[str], bool]] = []
        for pattern in patterns:
            from pathspec import GitIgnoreSpec

            if pattern.startswith("~/"):
                pattern = os.path.realpath(home or Path.home()) + pattern[1:]
            # One spec each, so that a repository's `!pattern` cannot undo the user's.
            with suppress(ValueError, re.error):
                self._matchers.append(GitIgnoreSpec.from_lines([pattern.casefold()]).match_file)

    def covers(self, path: Path | str) -> bool:
        """Whether a pattern matches the path, as it is written or with its links resolved."""
        if not self._matchers:
            return False
        named = self._folder / path
        for spelling in {Path(os.path.normpath(named)), Path(os.path.realpath(named))}:
            # A pattern may be meant from the folder, from the repository's root, or from `/`.
            for base in (self._folder, *self._folder.parents):
                if spelling.is_relative_to(base):
                    relative = str(spelling.relative_to(base)).casefold()
                    if any(matches(relative) for matches in self._matchers):
                        return True
        return False
