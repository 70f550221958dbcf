"""Every fuzz target. One takes any bytes, asserts its properties, and says if they were valid."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from actors.llm.wire import WIRES
from tests.fuzz import stored, streams, typed
from tests.fuzz.seeds import SEEDS


class Target(NamedTuple):
    run: Callable[[bytes], bool]
    seeds: tuple[bytes, ...]
    examples: int = 60
    """How many mutations the test suite tries."""


def _texts(*seeds):
    return tuple(seed.encode() for seed in seeds)


TARGETS = {
    "keys": Target(
        typed.keys,
        _texts("hé\r\x1b[A\x1b[13;2u\x1bOP\x1bb\x7f", "\x1b]11;rgb:0/0/0\x07\x1b[200~a\x1b[201~"),
    ),
    "paste": Target(typed.paste, _texts("one\r\ntwo\r日本\x03\x1b[A\x1b[201")),
    **{name: Target(partial(streams.stream, name), (streams.SEEDS[name],)) for name in WIRES},
    "references": Target(
        typed.references,
        _texts(
            "see (@a.txt:3-4), @'b c.md' and @d\\ e `@code`",
            "@https://a.test/b_(c).png, @paste:0123abcd\n```\n@x\n```\n見て@f.pyを",
        ),
    ),
    "shell": Target(
        typed.shell,
        _texts("git log HEAD~1 2>&1 | head -3 && ls >/dev/null; pwd", 'e \'a b\' "c\\"d" f\\ g'),
    ),
    "yaml": Target(
        typed.yaml,
        _texts(
            "a: &x [1, {b: off}]\nc: *x\nd: |\n  text\n<<: {e: 2001-01-02}\n",
            "a: !!int 0x1f\nb: !!bool yes\nc: !!timestamp 2001-01-02\nd: !!float 1:30.5\n",
        ),
    ),
    "markdown": Target(
        typed.markdown,
        _texts(
            "# A\n> - **b** `c` [d](e) &amp;\n\n1. 日本\x1b[31m\n",
            "|a|b|\n|-|:-:|\n|c|_d_|\n\n```py\nx = 'y'\n```\n---\n",
        ),
    ),
    "log": Target(stored.log, (stored.LOG,)),
    "hostile-log": Target(stored.hostile_log, (stored.EDIT.pack(0, 0, 3) * 3,), examples=25),
    "bundle": Target(stored.bundle, (stored.BUNDLE,)),
    "saved": Target(stored.saved, (stored.SAVED,)),
    **{
        run.__name__.replace("_", "-"): Target(run, _texts(*seeds), examples=30)
        for run, seeds in SEEDS.items()
    },
}
