"""Reading users' YAML within limits, and changing one key without disturbing the rest.

The yaml library is slow to import, so a launch that finds none of these files goes without it.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Any

from store.atomic import write_atomically
from store.errors import TroupeError
from store.home import locked_folder
from store.textfile import NotText, read_small_file

if TYPE_CHECKING:
    import yaml

DEPTH_LIMIT = 50
NODE_LIMIT = 200_000


class YamlError(TroupeError):
    def __init__(self, path: Path, problem: str, line: int | None = None) -> None:
        super().__init__(f"{path}{f', line {line}' if line else ''}: {problem}")


class Document:
    """A file's top-level mapping, with the line of each key."""

    def __init__(self, path: Path, text: str) -> None:
        self.path, self.text = path, text
        self.values: dict[str, Any] = {}
        self.nodes: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        if text:
            self._parse(path, text)

    def _parse(self, path: Path, text: str) -> None:
        import yaml

        loader: type[yaml.SafeLoader] = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        try:
            _check_limits(path, yaml.parse(text, loader))
            self._load(loader(text))
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else None
            problem = " ".join(filter(None, (error.context, error.problem)))
            raise YamlError(path, problem, line) from None
        except (yaml.YAMLError, ValueError) as error:
            raise YamlError(path, str(error).splitlines()[0]) from None

    def _load(self, loader: "yaml.SafeLoader") -> None:
        import yaml

        root = loader.get_single_node()
        if root is None or root.tag.endswith(":null"):
            return
        if not isinstance(root, yaml.MappingNode):
            raise YamlError(self.path, "expected lines of `key: value`", root.start_mark.line + 1)
        for key, value in root.value:
            if str(key.value) in self.nodes:
                raise YamlError(self.path, f"`{key.value}` is given twice", key.start_mark.line + 1)
            self.nodes[str(key.value)] = key, value
        try:
            self.values = {str(k): value for k, value in loader.construct_document(root).items()}
            repr(self.values)  # Python reads a hex number of any length, but will not print it.
        except (LookupError, AttributeError, TypeError, OverflowError):  # As from `!!bool maybe`.
            raise YamlError(self.path, "a value does not fit its type; put it in quotes") from None

    def as_written(self, key: str) -> Any:
        """A scalar as its text: YAML 1.1 would read `off` as false and `010` as 8."""
        node = self.nodes[key][1] if key in self.nodes else None
        if node and isinstance(node.value, str) and self.values.get(key) is not None:
            return node.value
        return self.values.get(key)

    def error(self, key: str, problem: str) -> YamlError:
        line = self.nodes[key][0].start_mark.line + 1 if key in self.nodes else None
        return YamlError(self.path, problem, line)


def read_yaml(path: Path) -> Document:
    """A missing file is an empty one."""
    try:
        return Document(path, read_small_file(path))
    except (FileNotFoundError, NotADirectoryError):
        return Document(path, "")
    except (OSError, NotText) as error:
        raise YamlError(path, getattr(error, "strerror", None) or str(error)) from None


def update_yaml(path: Path, key: str, change: Callable[[Any], Any]) -> None:
    """Set `key` to `change(its value)`. A broken file raises, and so is never overwritten."""
    with locked_folder(path.parent):
        document = read_yaml(path)
        value = change(document.values.get(key))
        text = _spliced(document, key, value)
        _write_first_faithful(path, [text], document.values | {key: value})


def update_yaml_entry(path: Path, key: str, name: str, change: Callable[[Any], Any]) -> None:
    """As `update_yaml`, for one entry of the mapping under `key`. None stands for no entry."""
    with locked_folder(path.parent):
        document = read_yaml(path)
        entries = document.values.get(key) or {}
        if not isinstance(entries, dict):
            raise document.error(key, f"`{key}` must be lines of `name: value`")
        entry = change(entries.get(name))
        others = {each: value for each, value in entries.items() if each != name}
        changed = (others if entry is None else entries | {name: entry}) or None
        if changed != (entries or None):
            texts = _entry_spliced(document, key, name, entry), _spliced(document, key, changed)
            _write_first_faithful(path, texts, document.values | {key: changed})


def _write_first_faithful(path: Path, texts: Iterable[str], wanted: dict[str, Any]) -> None:
    """An edit of the text is kept only if it reads back as `wanted`."""

    def is_faithful(text: str) -> bool:
        try:
            return Document(path, text).values == wanted
        except YamlError:
            return False

    text = next(filter(is_faithful, texts), None) or _dump(wanted)
    write_atomically(path.resolve(), text.encode(), mode=0o600)


def _entry_spliced(document: Document, key: str, name: str, entry: Any) -> str:
    """Replaces the entry's own lines, or adds them after the last entry."""
    import yaml

    text, mapping = document.text, document.nodes.get(key, (None, None))[1]
    if not isinstance(mapping, yaml.MappingNode) or mapping.flow_style:
        return text
    own = [pair for pair in mapping.value if pair[0].value == name]
    first, last = (own or mapping.value)[-1]
    # A block's own end lies past the comments after it, which belong to what follows.
    while isinstance(last, yaml.CollectionNode) and not last.flow_style and last.value:
        last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
    text += "" if text.endswith("\n") else "\n"
    end = text.index("\n", last.end_mark.index - 1) + 1
    start = first.start_mark.index - first.start_mark.column if own else end
    lines = "" if entry is None else indent(_dump({name: entry}), " " * first.start_mark.column)
    return text[:start] + lines + text[end:]


def _dump(values: dict[str, Any]) -> str:
    import yaml

    return yaml.safe_dump(values, allow_unicode=True, sort_keys=False, width=1000)


def _spliced(document: Document, key: str, value: Any) -> str:
    """Editing the text keeps the user's comments and layout."""
    text, entry = document.text, _dump({key: value})
    if key not in document.nodes:
        return text + ("\n" if text and not text.endswith("\n") else "") + entry
    name, old = document.nodes[key]
    start, end = name.start_mark.index, old.end_mark.index
    return text[:start] + (entry if text[:end].endswith("\n") else entry.rstrip("\n")) + text[end:]


def _check_limits(path: Path, events: "Iterable[yaml.Event]") -> None:
    """Counts nodes as if aliases were expanded, before anything is built."""
    import yaml

    nodes = 0
    opened: list[tuple[str | None, int]] = []
    anchored: dict[str | None, int] = {}
    for event in events:
        if isinstance(event, yaml.AliasEvent):
            nodes += anchored.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes))
            anchored[event.anchor] = NODE_LIMIT  # An alias inside its own anchor is endless.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, nodes_before = opened.pop()
            anchored[anchor] = nodes - nodes_before
        nodes += 1
        line = event.start_mark.line + 1 if event.start_mark else None
        if len(opened) > DEPTH_LIMIT:
            raise YamlError(path, f"is nested over the limit of {DEPTH_LIMIT} levels", line)
        if nodes > NODE_LIMIT:
            raise YamlError(path, f"expands past the limit of {NODE_LIMIT:,} values", line)
