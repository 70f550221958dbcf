"""Posts batches of spans to an OTLP/HTTP endpoint, and makes sure that it took them all."""

from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import unquote

import msgspec
import trio
from msgspec.structs import replace

from actors.world.http.client import fetch
from actors.world.http.connections import NetworkError, WebError
from actors.world.http.messages import Request, Response, prepare
from events.text import one_line
from store.errors import TroupeError, UsageError

_HEADER_VARIABLES = ("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "OTEL_EXPORTER_OTLP_HEADERS")
_RETRIED = (429, 502, 503, 504)
_DELAYS_S = (0.5, 2)
_LONGEST_DELAY_S = 30
_TIMEOUT_S = 60
_QUOTED_COLUMNS = 200


class _Partly(msgspec.Struct, rename="camel"):
    rejected_spans: int = 0
    error_message: str = ""


class _Answer(msgspec.Struct, rename="camel"):
    partial_success: _Partly | None = None


class Collector:
    def __init__(self, url: str, environment: Mapping[str, str]) -> None:
        headers = {**_headers(environment), "content-type": "application/json"}
        try:
            request = trio.run(prepare, url, "POST", headers)
        except WebError as error:
            raise UsageError(f"Nothing was posted: {error}.") from None
        if request.url.path == "/":
            request = replace(request, url=request.url.copy_with(path="/v1/traces"))
        self._request = request
        self.shown = request.shown

    def post(self, body: bytes) -> None:
        try:
            _check(trio.run(_deliver, replace(self._request, body=body)))
        except WebError as error:
            raise TroupeError(
                f"The export to {self.shown} stopped: {error}. "
                "Earlier spans may have arrived; posting again sends them with the same ids."
            ) from None


def _headers(environment: Mapping[str, str]) -> dict[str, str]:
    variable = next((name for name in _HEADER_VARIABLES if environment.get(name)), "")
    pairs = [each.partition("=") for each in environment.get(variable, "").split(",")]
    if any(name.strip() and not equals for name, equals, _ in pairs):
        raise UsageError(f"{variable} must be a list such as name=value,name=value.")
    return {name: unquote(value) for name, equals, value in pairs if equals}


async def _deliver(request: Request) -> Response:
    for delay_s in _DELAYS_S:
        asked = ""
        with suppress(NetworkError):
            if (response := await _send(request)).status not in _RETRIED:
                return response
            asked = response.headers.get("retry-after", "")
        await trio.sleep(min(float(asked), _LONGEST_DELAY_S) if asked.isdecimal() else delay_s)
    return await _send(request)


async def _send(request: Request) -> Response:
    async def admit(step: Request, _: bool) -> None:
        # A redirect would send the spans where the user did not say, or drop them and give a 200.
        if step is not request:
            raise WebError(f"it redirects to {step.shown}; give that as --to if you trust it")

    with trio.move_on_after(_TIMEOUT_S):
        return await fetch(request, admit, lambda _: None)
    raise WebError(f"it gave no answer in {_TIMEOUT_S} s")


def _check(response: Response) -> None:
    if not response.is_success:
        said = one_line(response.body.decode(errors="replace"), _QUOTED_COLUMNS)
        raise WebError(f"it answered {response.status_line}" + f" ({said})" * bool(said))
    if response.media_type == "text/html":
        raise WebError("it answered with a web page, so it is no OTLP endpoint")
    with suppress(msgspec.DecodeError, UnicodeError):  # Some answer with nothing, or in protobuf.
        partly = msgspec.json.decode(response.body, type=_Answer, strict=False).partial_success
        if partly and partly.rejected_spans:
            reason = one_line(partly.error_message, _QUOTED_COLUMNS) or "no reason was given"
            raise WebError(f"it rejected {partly.rejected_spans:,} of the spans ({reason})")
