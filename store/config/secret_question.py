"""The question about a line that holds a secret.

A client asks it by itself and no event tells of it, because the line must not be logged yet.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from events.commands import parse_line
from events.shell import SHELL_COMMANDS
from store.config.secrets import Secrets

Answer = Literal["mask", "send", "no"]
LABEL = "secret> "
_NAMED = 2


class SecretQuestion(NamedTuple):
    masks: tuple[str, ...]
    may_mask: bool
    """False for a shell command, which would run with the mask in the secret's place."""

    @property
    def finding(self) -> str:
        """Such as "a secret (API_KEY)"."""
        names = [mask.removeprefix("[masked:").removesuffix("]") for mask in self.masks]
        listed = ", ".join(names[:_NAMED] + ["and more"] * (len(names) > _NAMED))
        return f"{'secrets' if len(names) > 1 else 'a secret'} ({listed})"

    @property
    def text(self) -> str:
        masked = "`mask` to send it masked, " * self.may_mask
        return (
            f"Not logged or sent yet: this holds {self.finding}."
            f" Type {masked}`send` to send it as it is, or `no`; then Enter."
        )

    @property
    def warning(self) -> str:
        """For input that comes from a program."""
        return f"The input holds {self.finding}. With nobody to ask, it is not masked."

    def answer(self, typed: str) -> Answer | None:
        """Sending takes a whole word, as a `y` may be meant for a question of the session's."""
        match typed.strip().lower():
            case "m" | "mask" if self.may_mask:
                return "mask"
            case "send":
                return "send"
            case "n" | "no":
                return "no"
        return None


def question_about(line: str, pastes: Iterable[str], secrets: Secrets) -> SecretQuestion | None:
    """It blocks, since `secrets` reads the folder's dotenv files."""
    masks = dict.fromkeys(hidden.mask for text in (line, *pastes) for hidden in secrets.find(text))
    if not masks:
        return None
    return SecretQuestion(tuple(masks), parse_line(line).command not in SHELL_COMMANDS)
