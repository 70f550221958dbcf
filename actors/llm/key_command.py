"""Runs an endpoint's `key-command`."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile

import trio

from actors.llm.wire.base import ModelError
from actors.world.process import describe_status, run_process
from events.requests import Failure
from events.text import one_line
from store.config.endpoints import EndpointConfig
from store.config.secrets import Secrets, child_environment

TIMEOUT_S = 60
"""Long enough to unlock a password manager."""
_LIMIT_BYTES = 2**14
_WITH_ERRORS_APART = 'exec /bin/sh -c "$1" 2>"$2"'


def is_key(text: str) -> bool:
    return bool(text) and text.isascii() and text.isprintable() and " " not in text


async def printed_key(name: str, endpoint: EndpointConfig, environment: Mapping[str, str]) -> str:
    """Raises `ModelError`. Its message holds neither the command nor its output."""
    output = bytearray()

    def keep(data: bytes) -> None:
        output.extend(data[: _LIMIT_BYTES - len(output)])

    def failed(how: str) -> ModelError:
        return ModelError(Failure("auth", f"The key-command of {name} {how}"))

    folder = Path(environment.get("HOME") or "/") / endpoint.cwd.removeprefix("~/")
    with NamedTemporaryFile() as errors, trio.move_on_after(TIMEOUT_S) as patience:
        command = ["/bin/sh", "-c", _WITH_ERRORS_APART, "sh", endpoint.key_command, errors.name]
        try:
            status = await run_process(command, folder, child_environment(environment), keep)
        except (OSError, ValueError) as error:
            raise failed(f"could not start: {error}.") from None
        said = errors.read(_LIMIT_BYTES).decode(errors="replace")
    if patience.cancelled_caught:
        raise failed(f"did not end within {TIMEOUT_S}s. It has no terminal to ask at.")
    key = output.decode("utf-8-sig", "replace").strip()
    if status:
        secrets = Secrets({**environment, "PRINTED_KEY": key}, detects=True)
        told = one_line(" ".join(secrets.mask(said).split()), 400)
        raise failed(f"failed ({describe_status(status)}). {told}".strip())
    if not is_key(key) or len(output) == _LIMIT_BYTES:
        raise failed("must print the key and nothing else, but did not.")
    return key
