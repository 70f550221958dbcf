"""A prompt states the answer that it wants, so the server needs no script."""

import random
import re
import secrets
from dataclasses import dataclass, field

_ASKED = re.compile(rb"Write (\d+) bytes, (\d+) ms apart, signed ([0-9a-f]{8})(?: after (\d+))?")
_WORDS = (
    "the a of and to in that for with when each every log event actor queue request answer file "
    "reads writes holds returns before after quickly durable ordered terminal session naïve café"
)


@dataclass(frozen=True)
class Ask:
    size_bytes: int = 0
    """With 0, the answer is the last word alone, in one piece."""
    pause_ms: int = 0
    tag: str = field(default_factory=lambda: secrets.token_hex(4))
    rounds: int = 0
    """How many commands the model runs first, one in each round."""

    @property
    def ending(self) -> bytes:
        """The answer's last word. The prompt lacks it, so no echo can pass for the answer."""
        return f"finis{self.tag}".encode()

    @property
    def prompt(self) -> str:
        after = f" after {self.rounds}" * bool(self.rounds)
        return f"Write {self.size_bytes} bytes, {self.pause_ms} ms apart, signed {self.tag}{after}"

    @classmethod
    def last_in(cls, body: bytes) -> "Ask | None":
        found = _ASKED.match(body, max(body.rfind(b"Write ", 0, body.rfind(b" ms apart, ")), 0))
        return found and cls(int(found[1]), int(found[2]), found[3].decode(), int(found[4] or 0))


def markdown(size_bytes: int, seed: int) -> str:
    """Whole blocks of every common kind, none repeated, up to just past the size."""
    chance, vocabulary = random.Random(seed), _WORDS.split()

    def words(count: int) -> str:
        return " ".join(chance.choices(vocabulary, k=count))

    def sentence() -> str:
        mark = chance.choice(("", "", "**", "*", "`"))
        return f"{words(6).capitalize()} {mark}{words(2)}{mark} {words(chance.randint(3, 9))}."

    def paragraph() -> str:
        return " ".join(sentence() for _ in range(chance.randint(2, 5)))

    def code() -> str:
        functions = (
            f"def step_{n}(items, limit={n % 97}):\n    # {words(5)}\n"
            f'    return [item * {n} for item in items if item != "{words(2)}"]\n'
            for n in chance.sample(range(10_000), chance.randint(1, 4))
        )
        return "```python\n" + "\n".join(functions) + "```"

    def table() -> str:
        rows = (f"| {words(1)} | {chance.randrange(9999)} | {words(4)} |" for _ in range(5))
        return "\n".join(["| Name | Count | Note |", "|---|---:|---|", *rows])

    kinds = (
        *(paragraph, paragraph, paragraph, code, code, table),
        lambda: f"## {words(4).capitalize()}",
        lambda: "\n".join(f"- {sentence()}" for _ in range(4)),
        lambda: "\n".join(f"{number}. {sentence()}" for number in (1, 2, 3)),
        lambda: f"> {sentence()} [{words(2)}](https://example.com/{chance.randrange(999)})",
    )
    text = bytearray()
    while len(text) < size_bytes:
        text += f"{chance.choice(kinds)()}\n\n".encode()
    return text.decode()
