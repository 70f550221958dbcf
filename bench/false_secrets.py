"""Lists what the secret detector would mask in a folder: `python -m bench.false_secrets .venv`."""

import sys
import time
from collections import Counter
from pathlib import Path

from store.config.detection.find import find_secrets

_LINE_COLUMNS = 110


def main(folder: Path) -> None:
    files = lines = size_bytes = 0
    elapsed_s = 0.0
    found: Counter[Path] = Counter()
    for path in sorted(folder.rglob("*")):
        if path.is_symlink() or not path.is_file() or b"\0" in (data := path.read_bytes()):
            continue
        text = data.decode(errors="replace")
        files, lines, size_bytes = files + 1, lines + text.count("\n"), size_bytes + len(data)
        started = time.process_time()
        findings = list(find_secrets(text, path.name))
        elapsed_s += time.process_time() - started
        for kind, (start, _), _ in findings:
            if not (found[path] and kind == "PRIVATE_KEY"):
                line = text[text.rfind("\n", 0, start) + 1 :].partition("\n")[0].strip()
                print(f"{path.relative_to(folder)}: {kind}: {line[:_LINE_COLUMNS]}")
            found[path] += 1
    print(
        f"{found.total():,} masks in {len(found):,} of {files:,} text files ({lines:,} lines,"
        f" {size_bytes / 1e6:.0f} MB), at {size_bytes / 1e6 / (elapsed_s or 1):.0f} MB/s"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
