"""Reading the markdown files that steer the model: instructions, skills and templates."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from store.config.deny import DenyList
from store.config.secrets import Secrets
from store.config.yamlfile import Document
from store.errors import TroupeError
from store.textfile import NotText, read_small_file

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_PROSE_NAME = re.compile(
    r"\.(md[cx]?|markdown|rst|adoc)$|^\.\w*rules$"
    r"|^(readme|contributing|agents?|instructions|rules)(\.txt)?$",
    re.IGNORECASE,
)


class Page(NamedTuple):
    name: str
    description: str
    body: str


class Reader(Struct, frozen=True):
    deny_list: DenyList
    secrets: Secrets

    def text(self, path: Path, within: Path | None = None) -> str:
        """The text with secrets masked. Raises `TroupeError`, also for a link out of `within`."""
        if self.deny_list.covers(path):
            raise TroupeError(f"{path} is on the deny list")
        if within:
            _check_link(path, within)
        try:
            return self.secrets.mask(read_small_file(path))
        except OSError as error:
            raise TroupeError(f"{path}: {error.strerror}") from None
        except NotText as error:
            raise TroupeError(f"{path} {error}") from None

    def page(self, path: Path, within: Path | None = None) -> Page:
        """Front matter is optional, and its other fields are for other programs."""
        text = self.text(path, within)
        if not (found := _FRONT_MATTER.match(text)):
            return Page("", "", text.strip())
        # With the opening line, so that an error names the file's own line number.
        front = Document(path, text[: found.end(1)])
        return Page(_line(front, "name"), _line(front, "description"), text[found.end() :].strip())


def _check_link(path: Path, repository: Path) -> None:
    """A repository must not get private files sent by linking to them, as to `.git/config`."""
    real, root = Path(os.path.realpath(path)), os.path.realpath(repository)
    if not real.is_relative_to(root):
        raise TroupeError(f"{path} links to a place outside the repository")
    target = real.relative_to(root)
    if ".git" in map(str.casefold, target.parts) or not _PROSE_NAME.search(real.name):
        raise TroupeError(f"{path} links to {target}, which is not a file of instructions")


def _line(front: Document, key: str) -> str:
    written = front.as_written(key)
    if not isinstance(written, str | None):
        raise front.error(key, f"`{key}` must be text")
    return " ".join((written or "").split())
