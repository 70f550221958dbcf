"""A Jupyter notebook as cells of text, and a cell's text as the notebook saves it."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from events.content import repair
from events.regex import regex

_OUTPUT_CHARACTERS = 2000
_COLOUR = regex(r"\x1b\[[0-9;]*m")
_INLINE_DATA = regex(r"(?<=;base64,)[A-Za-z0-9+/=]{200,}")
_Text = str | list[str]


class _Output(msgspec.Struct):
    text: _Text = ""
    data: dict[str, Any] = {}
    traceback: list[str] = []
    ename: str = ""
    evalue: str = ""


class _Cell(msgspec.Struct):
    cell_type: str
    source: _Text = ""
    outputs: list[_Output] = []


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def as_cells(path: str, text: str) -> str | None:
    """None unless it is a sound notebook, so that a broken one can be read and mended."""
    cells = _cells(path, text)
    if cells is None:
        return None
    parts = (part for number, cell in enumerate(cells, 1) for part in _shown(number, cell))
    return repair("".join(part.removesuffix("\n") + "\n" for part in parts if part))


def is_notebook(path: str, text: str) -> bool:
    return _cells(path, text) is not None


def breaks_notebook(path: str, before: str, after: str) -> bool:
    return is_notebook(path, before) and not is_notebook(path, after)


def as_saved(notebook: str, old: str, new: str) -> Iterator[tuple[str, str]]:
    """An edit to a cell's text, in each way that the notebook may have escaped it."""
    listed = re.search(r'"source":( ?)\[(\s*)"', notebook)
    joint = f'\\n",{listed[2] or listed[1]}"' if listed else "\\n"
    for is_ascii in (False, True):
        saved = [
            joint.join(json.dumps(line, ensure_ascii=is_ascii)[1:-1] for line in text.split("\n"))
            for text in (old, new)
        ]
        yield saved[0], saved[1]


def _cells(path: str, text: str) -> list[_Cell] | None:
    if not path.lower().endswith(".ipynb"):
        return None
    try:
        return msgspec.convert(json.loads(text), _Notebook).cells
    except (ValueError, RecursionError, msgspec.ValidationError):
        return None


def _shown(number: int, cell: _Cell) -> Iterator[str]:
    yield f"[Cell {number}, {cell.cell_type}]"
    yield _INLINE_DATA.sub("…", "".join(cell.source))
    for output in cell.outputs:
        kinds = [kind for kind in output.data if kind != "text/plain"]
        yield f"[Output; not shown: {', '.join(kinds)}]" if kinds else "[Output]"
        error = "\n".join(output.traceback) or (output.ename and f"{output.ename}: {output.evalue}")
        plain = output.data.get("text/plain") or output.text or error
        text = _COLOUR.sub("", "".join(map(str, plain)) if isinstance(plain, list) else str(plain))
        if len(text) > _OUTPUT_CHARACTERS:
            # Cut between lines, since part of a secret would not be known as one.
            head = text[: _OUTPUT_CHARACTERS // 2].rpartition("\n")[0]
            tail = text[-_OUTPUT_CHARACTERS // 2 :].partition("\n")[2]
            text = f"{head}\n[Cut. bash_exec can print .cells[{number - 1}].outputs]\n{tail}"
        yield text
