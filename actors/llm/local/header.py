"""Describes a model from the header of its GGUF file.

The gguf package's reader builds an array for every token of the vocabulary, which takes seconds.
This runs at every start, so it steps over them instead.
"""

import math
import mmap
import re
import struct
from pathlib import Path

from actors.llm.local.model import LocalModel, LocalModelError

SMALL_MAX_PARAMETERS = 5_000_000_000

# The whole window's memory is taken at start, and many models declare far more than a laptop has.
SMALL_MAX_WINDOW_TOKENS = 8192
MAX_WINDOW_TOKENS = 32768
UNDECLARED_WINDOW_TOKENS = 2048

# Models that were trained to call tools, but whose own chat template leaves tools out.
TEMPLATES_BY_FILE_NAME = {r"smollm2-1\.7b-instruct": "smollm2-tools.jinja"}

_STRING, _ARRAY = 8, 9
_NUMBER_FORMATS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIifBQqd", strict=True))


def replacement_template(path: Path) -> str:
    """Return the chat template to use instead of the file's own, or "" to keep that."""
    for pattern, template in TEMPLATES_BY_FILE_NAME.items():
        if re.search(pattern, path.name, re.IGNORECASE):
            return (Path(__file__).parent / "templates" / template).read_text(encoding="utf-8")
    return ""


def describe(name: str, path: Path) -> LocalModel:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            fields, parameters = _Reader(data).header()
        declared_tokens = int(fields.get(f"{fields['general.architecture']}.context_length") or 0)
        # A split model's header counts only the tensors of its first part.
        parameters *= int(fields.get("split.count") or 1)
    except OSError as error:
        raise LocalModelError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, KeyError, OverflowError, RecursionError, struct.error) as error:
        raise LocalModelError(
            f"{path} is not a GGUF model, or is damaged. Name another, or download it again."
        ) from error
    small = parameters <= SMALL_MAX_PARAMETERS
    template = replacement_template(path) or str(fields.get("tokenizer.chat_template", ""))
    return LocalModel(
        name=name,
        path=path,
        window_tokens=min(
            declared_tokens or UNDECLARED_WINDOW_TOKENS,
            SMALL_MAX_WINDOW_TOKENS if small else MAX_WINDOW_TOKENS,
        ),
        tools="tool_call" in template or "tools" in template,
        small=small,
    )


class _Reader:
    """Every step consumes bytes, so the file's size bounds the loops whatever it claims."""

    def __init__(self, data: mmap.mmap) -> None:
        self._data = data

    def header(self) -> tuple[dict[str, str | float | None], int]:
        """Return the metadata, with None for each array, and the number of parameters."""
        if self._data.read(4) != b"GGUF" or self._number("I") < 2:
            raise ValueError("no GGUF signature")
        tensor_count, field_count = self._number("Q"), self._number("Q")
        fields = {self._string(): self._value(self._number("I")) for _ in range(field_count)}
        return fields, sum(self._tensor_size() for _ in range(tensor_count))

    def _tensor_size(self) -> int:
        self._string()
        shape = [self._number("Q") for _ in range(self._number("I"))]
        self._data.read(12)  # Its type and offset.
        return math.prod(shape)

    def _value(self, kind: int) -> str | float | None:
        if kind == _STRING:
            return self._string()
        if kind != _ARRAY:
            return self._number(_NUMBER_FORMATS[kind])
        item_kind = self._number("I")
        for _ in range(self._number("Q")):
            self._value(item_kind)
        return None

    def _string(self) -> str:
        size_bytes = self._number("Q")
        if size_bytes > len(self._data) - self._data.tell():
            raise ValueError("a string runs past the end")
        return self._data.read(size_bytes).decode(errors="replace")

    def _number(self, code: str) -> int:
        layout = f"<{code}"
        number: int = struct.unpack(layout, self._data.read(struct.calcsize(layout)))[0]
        return number
