"""How a provider asks its server about models, and the form that the answer takes."""

from collections.abc import Collection, Mapping
from typing import Any, Generic, TypeVar

import msgspec

from actors.llm.transport import Transport
from actors.llm.wire.base import ModelError
from actors.llm.wire.parsing import decode_json
from events.media import GIF, JPEG, MP3, MP4, PDF, PNG, WAV, WEBP
from events.model import Prices
from events.requests import Failure

T = TypeVar("T")

PROBE_TIMEOUT_S = 2
"""For a server that may not be there at all."""
PATIENT_TIMEOUT_S = 10
"""For the server of the model that will be used, since a guess about that model does harm."""
UNKNOWN_WINDOW_TOKENS = 128_000
"""The guess is high, as a server reports an overflow but a low guess refuses prompts that fit."""
UNKNOWN_MEDIA: tuple[str, ...] = (PNG, JPEG, GIF, WEBP, PDF, MP3, WAV, MP4)
"""A server that does not say what it takes is left to refuse for itself."""


class ModelFacts(msgspec.Struct, frozen=True):
    """What a provider says of one model, or what is guessed where it does not say."""

    name: str
    window_tokens: int
    tools: bool = True
    media: tuple[str, ...] = ()
    media_limit_bytes: int = 50_000_000
    max_output_tokens: int = 0
    reasoning: str = ""
    is_window_a_guess: bool = False
    """If true, the window in the price table is preferred, where it has one."""
    efforts: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()
    prices: Prices | None = None
    """The provider's own, which are preferred to those in the price table."""
    small: bool = False


class _Listing(msgspec.Struct, Generic[T]):
    data: list[T] | None = None


class ProbedServer(msgspec.Struct):
    """A server that is asked about its models."""

    transport: Transport
    base_url: str
    headers: Mapping[str, str]
    failure: Failure | None = None
    """Why the latest question failed."""
    timeout_s: float = PROBE_TIMEOUT_S
    environment: Mapping[str, str] = {}
    is_versioned: bool = False
    """As in `Model`."""

    @property
    def doubt(self) -> str:
        """Why it did not answer, unless it only lacks the page or refused the key."""
        failure = self.failure
        if not failure or failure.kind != "transient" or failure.status == 501:
            return ""
        return failure.message.rpartition(" Try again")[0] or failure.message

    async def ask(self, url: str, shape: type[T], body: object = None) -> T | None:
        if self.failure and not self.failure.status:
            return None  # It is down or silent, so one wait is enough.
        content = None if body is None else msgspec.json.encode(body)
        try:
            page = await self.transport.fetch(url, self.headers, content, timeout_s=self.timeout_s)
            return decode_json(page, shape)
        except ModelError as error:
            self.failure = error.failure
        except ValueError:
            pass
        return None

    async def ask_for_list(self, path: str, entry: type[T]) -> list[T] | None:
        """The entries of a `{"data": [...]}` page or a bare list. None if it gives neither."""
        shape: Any = _Listing[entry] | list[entry]  # type: ignore[valid-type]
        listing = await self.ask(self.base_url + path, shape)
        return (listing.data or []) if isinstance(listing, _Listing) else listing


def media_for(table: Mapping[str, tuple[str, ...]], abilities: Collection[str]) -> tuple[str, ...]:
    return tuple(kind for name, kinds in table.items() if name in abilities for kind in kinds)
