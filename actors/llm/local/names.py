"""Hugging Face model names, and which of a repository's files a name means."""

import re
from collections.abc import Iterable

import msgspec

from actors.llm.local.model import LocalModelError
from events.regex import regex

# Best first, for a name that gives none: the usual balance of size and quality, then near ones.
PREFERRED_QUANTS = ("Q4_K_M", "Q4_K_S", "Q4_0", "Q5_K_M", "Q6_K", "Q8_0")
CONVERTED_QUANT = "Q8_0"

_PART = r"\w[\w.+-]*"
_NAME = regex(rf"({_PART}/{_PART})(?::(\w+)|/((?:{_PART}/)*{_PART}\.gguf))?", re.ASCII)
_SPLIT = regex(r"-(\d{5})-of-(\d{5})\.gguf$")


class HubName(msgspec.Struct, frozen=True):
    """`owner/repo`, `owner/repo:QUANT` or `owner/repo/file.gguf`."""

    repo: str
    quant: str = ""
    file: str = ""

    @classmethod
    def parse(cls, name: str) -> "HubName":
        match = _NAME.fullmatch(name)
        if match is None:
            raise LocalModelError(
                f"'{name}' is not a local model. Name starter, the path of a GGUF file, or "
                "OWNER/REPO, OWNER/REPO:QUANT or OWNER/REPO/FILE.gguf on Hugging Face."
            )
        return cls(*match.groups(default=""))

    @property
    def converted_file(self) -> str:
        return f"{self.repo.partition('/')[2]}-{CONVERTED_QUANT}.gguf"

    def choose(self, files: Iterable[str]) -> list[str]:
        """Return the GGUF file that this name means, or all parts of a split one, or nothing."""
        present = set(files)
        models = [file for file in sorted(present) if is_model(file)]
        whole = [file for file in models if present.issuperset(_parts(file))]
        if self.file:
            matches = [file for file in whole if file == self.file]
        elif self.quant:
            matches = _with_quant(whole, self.quant)
        else:
            matches = [file for quant in PREFERRED_QUANTS for file in _with_quant(whole, quant)]
            matches += whole
        return _parts(matches[0]) if matches else []


def is_model(file: str) -> bool:
    """Vision projectors and importance matrices are GGUF files too, but cannot chat."""
    return file.endswith(".gguf") and not re.search(r"mmproj|imatrix\.gguf", file, re.IGNORECASE)


def _with_quant(files: list[str], quant: str) -> list[str]:
    return [file for file in files if re.search(rf"\b{quant}\b", file, re.IGNORECASE)]


def _parts(file: str) -> list[str]:
    split = _SPLIT.search(file)
    if split is None:
        return [file]
    stem, count = file[: split.start()], split[2]
    return [f"{stem}-{number:05}-of-{count}.gguf" for number in range(1, int(count) + 1)]
