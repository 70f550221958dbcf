"""Reading harness files."""

import re
from pathlib import Path

from events.content import repair
from events.harness import HarnessEntry
from store.config.yamlfile import Document, YamlError, read_yaml
from store.parse_cache import parsed_once

BUILTIN = Path(__file__).parent / "builtin"
_FIELDS = ("name", "kind", "order", "summary", "body")
_LAST_ORDER = 1000.0
_LATER_WORDS = ("init", "plan", "situation")
"""These built-ins came after the first release, when a user may have given a section the name."""


def first_sentence(body: str) -> str:
    paragraphs = re.sub(r"(?m)^#+ .*$", "", body).strip() or body.strip()
    paragraph = " ".join(paragraphs.split("\n\n")[0].split())
    return re.split(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.) |(?<=。)", paragraph)[0]


def load_builtins() -> dict[str, HarnessEntry]:
    return parsed_once(BUILTIN, ".yaml", _parse_builtins, dict[str, HarnessEntry])


def _parse_builtins() -> dict[str, HarnessEntry]:
    entries = (_entry(read_yaml(path), {}, "") for path in sorted(BUILTIN.glob("*.yaml")))
    return {entry.name: entry for entry in entries}


def lay_over(
    entries: dict[str, HarnessEntry], folder: Path
) -> tuple[dict[str, HarnessEntry], list[str]]:
    """The entries with a folder's files in place of their namesakes, and each file's problem."""
    laid: dict[str, HarnessEntry] = {}
    problems = []
    for path in sorted(folder.glob("[!.#]*[!~]")):
        try:
            if path.suffix.lower() not in (".yaml", ".yml"):
                raise YamlError(path, "a harness file's name must end in .yaml")
            entry = _entry(read_yaml(path), entries, repair(str(path)))
            if entry.name in laid:
                raise YamlError(
                    path, f"`{entry.name}` is defined by {laid[entry.name].path} already"
                )
            laid[entry.name] = entry
        except YamlError as error:
            problems.append(f"{error}. The file was skipped.")
    return entries | laid, problems


def _entry(document: Document, known: dict[str, HarnessEntry], path: str) -> HarnessEntry:
    fields: dict[str, str] = {}
    for key in document.values:
        written = document.as_written(key)
        if key not in _FIELDS:
            raise document.error(key, f"`{key}` is not one of {', '.join(_FIELDS)}")
        if not isinstance(written, str | None):
            raise document.error(key, f"`{key}` must be text")
        if written is not None:
            fields[key] = written.strip()
    if "body" not in fields:
        raise document.error("body", "`body` is missing")
    name = fields.get("name") or repair(document.path.stem)
    if name.lower() in known:
        name = name.lower()
    # A replacement that names no kind or order takes the place of what it replaces.
    replaced = known.get(name)
    inherited = replaced.kind if replaced and name not in _LATER_WORDS else "preamble-section"
    kind = fields.get("kind") or inherited
    if kind not in ("preamble-section", "standalone"):
        raise document.error("kind", "`kind` must be preamble-section or standalone")
    if "order" in fields and not re.fullmatch(r"-?\d{1,9}(\.\d+)?", fields["order"]):
        raise document.error("order", "`order` must be a number")
    return HarnessEntry(
        name=name,
        kind="standalone" if kind == "standalone" else "preamble-section",
        body=fields["body"],
        summary=" ".join(fields.get("summary", "").split()) or first_sentence(fields["body"]),
        order=float(fields.get("order", replaced.order if replaced else _LAST_ORDER)),
        path=path,
        replaces=replaced.kind if replaced else "",
    )
