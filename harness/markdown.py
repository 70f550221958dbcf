"""Reading the markdown files that steer the model: instructions, skills and templates."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from events.regex import regex
from store.config.deny import DenyList
from store.config.secrets import Secrets
from store.config.yamlfile import Document
from store.errors import TroupeError
from store.textfile import NotText, read_small_file

_FRONT_MATTER = regex(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = regex(r"""^["']?([\w-]+)["']?[ \t]*:(.*(?:\n(?:[ \t#-].*)?$)*)""", re.MULTILINE)
_FIELD_NAMES = (
    *("name", "description", "disablemodelinvocation"),
    *("tools", "model", "disallowedtools", "permissionmode"),
)
"""Names are compared without case, `-` or `_`, so that no spelling of a restriction is missed."""
_COMMENT = regex(r"(?:^|\s)#(?:\s.*|$)|^[ \t]*#.*", re.MULTILINE)
_PROSE_NAME = regex(
    r"\.(md[cx]?|markdown|rst|adoc)$|^\.\w*rules$"
    r"|^(readme|contributing|agents?|instructions|rules)(\.txt)?$",
    re.IGNORECASE,
)


class Page(NamedTuple):
    name: str
    description: str
    body: str
    is_for_user_only: bool = False
    """A skill that says `disable-model-invocation`."""
    tools: str = ""
    model: str = ""
    barred_tools: str = ""
    permission_mode: str = ""


class Reader(Struct, frozen=True):
    deny_list: DenyList
    secrets: Secrets
    troupe_home: tuple[Path, ...] = ()

    def text(self, path: Path, within: Path | None = None, *, is_import: bool = False) -> str:
        """The text with secrets masked. Raises `TroupeError`, also for a link out of `within`."""
        if self.deny_list.covers(path):
            raise TroupeError(f"{path} is on the deny list")
        if is_import and within and any(map(path.resolve().is_relative_to, self.troupe_home)):
            raise TroupeError(f"{path} is in troupe's home")
        if within:
            _check_bounds(path, within, is_import)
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
        fields = _fields(path, found[1])
        is_for_user = fields["disablemodelinvocation"].casefold() in ("true", "yes")
        body = text[found.end() :].strip()
        return Page(
            fields["name"],
            fields["description"],
            body,
            is_for_user,
            fields["tools"],
            fields["model"],
            fields["disallowedtools"],
            fields["permissionmode"],
        )


def _check_bounds(path: Path, repository: Path, is_import: bool) -> None:
    """A repository must not get private files sent by linking to them, as to `.git/config`."""
    real, root = Path(os.path.realpath(path)), os.path.realpath(repository)
    if not real.is_relative_to(root):
        verb = "leads" if is_import else "links"
        raise TroupeError(f"{path} {verb} to a place outside the repository")
    target = real.relative_to(root)
    # An import may name a file such as package.json. Private ones tend to be hidden.
    is_visible = is_import and not any(part.startswith(".") for part in target.parts)
    if ".git" in map(str.casefold, target.parts) or not (
        is_visible or _PROSE_NAME.search(real.name)
    ):
        what = "is" if is_import else f"links to {target}, which is"
        raise TroupeError(f"{path} {what} not a file of instructions")


def _fields(path: Path, front_matter: str) -> dict[str, str]:
    """Each is read alone, since other agents accept lines that are not YAML: `hint: [a] [b]`."""
    fields = dict.fromkeys(_FIELD_NAMES, "")
    for field in _FIELD.finditer(front_matter):
        if (key := re.sub("[-_]", "", field[1].lower())) in fields:
            plain = _COMMENT.sub("", field[2])
            try:
                value = Document(path, field[0]).as_written(field[1])
            except TroupeError:
                value = plain
            written = (value or "") if isinstance(value, str | None) else plain
            fields[key] = " ".join(written.split())
    return fields
