"""What a chore is, how its folder is laid out, and how it is judged."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec

_CHECK_TIMEOUT_S = 60


class Chore(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """chores.yaml explains the fields."""

    prompts: tuple[str, ...]
    files: dict[str, str] = {}
    says: tuple[str, ...] = ()
    avoids: tuple[str, ...] = ()
    changes: dict[str, str | None] = {}
    check: str = ""
    no_calls: bool = False

    def lay_out(self, folder: Path) -> None:
        """The folder itself stays, because the session runs in it."""
        for path in folder.iterdir():
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
        for name, text in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)

    def fault(self, folder: Path, answer: str, calls: int) -> str:
        """Why the chore failed, or "" if it is done."""
        if self.no_calls and calls:
            return "it called a tool"
        for pattern in self.says:
            if not re.search(pattern, answer, re.IGNORECASE):
                return f"the answer lacks {pattern}"
        for pattern in self.avoids:
            if re.search(pattern, answer, re.IGNORECASE):
                return f"the answer holds {pattern}"
        return self._fault_in_files(_texts(folder)) or self._fault_in_check(folder)

    def _fault_in_files(self, found: dict[str, str]) -> str:
        for name in sorted({*found, *self.files} - set(self.changes)):
            if found.get(name) != self.files.get(name):
                return f"{name} was to be left alone"
        for name, wanted in self.changes.items():
            if found.get(name) == self.files.get(name):
                return f"{name} was not {'changed' if name in found else 'made'}"
            if wanted is not None and found.get(name, "").rstrip() != wanted.rstrip():
                return f"{name} is wrong"
        return ""

    def _fault_in_check(self, folder: Path) -> str:
        if not self.check:
            return ""
        try:
            done = subprocess.run(
                # Cached bytecode could be that of the file before the model's edit.
                [sys.executable, "-B", "-X", f"pycache_prefix={os.devnull}", "-c", self.check],
                cwd=folder,
                env={},  # The check runs the model's code, which must see no key.
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_CHECK_TIMEOUT_S,
            )
        except subprocess.TimeoutExpired:
            return "the check did not end"
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return f"the check failed: {last_line}" if done.returncode else ""


def load() -> dict[str, Chore]:
    text = Path(__file__).with_name("chores.yaml").read_bytes()
    return msgspec.yaml.decode(text, type=dict[str, Chore])


def _texts(folder: Path) -> dict[str, str]:
    """Running Python or pytest leaves caches, which are not the model's changes."""
    return {
        path.relative_to(folder).as_posix(): path.read_text(errors="replace")
        for path in folder.rglob("*")
        if path.is_file() and {"__pycache__", ".pytest_cache"}.isdisjoint(path.parts)
    }
