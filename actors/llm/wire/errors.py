"""Sorts what a server says went wrong into a `Failure`, the same way for every protocol."""

import json
import math
import re
import string
from collections.abc import Mapping
from datetime import UTC

from actors.llm.wire.options import suspects_in
from events.regex import regex
from events.requests import Failure, FailureKind

_DETAIL_LIMIT_CHARS = 400
_SCAN_LIMIT_CHARS = 65_536
_KEY_CHARS = string.ascii_letters + string.digits + "-_.~+/=%"


def _any_of(*patterns: str) -> re.Pattern[str]:
    return regex("|".join(patterns), re.IGNORECASE)


_BILLING = _any_of(
    "insufficient_quota",
    "credit.balance",
    "spend_limit_(exceeded|reached)",
    "billing_error",
    r'"quotaId":\s*"[^"]{0,200}PerDay',
)
_RATE_LIMIT = _any_of("rate.limit", "throttl", "too many requests")
_OVERFLOW = _any_of(
    "context.length",
    "context.size",
    "context window",
    "prompt (is )?too long",
    "request_too_large",
    "input token count.{0,80}exceeds the maximum",
    "reduce the length of the messages",
    "maximum (prompt|allowed input) length",
    "exceeded model token limit",
    "range of input length",
    "input is too long",
    "prompt exceeds max length",
    "prompt token count.{0,40}exceeds the limit",
    r"body exceeds \d+ bytes",
    "too many (input )?tokens",
    "token limit exceeded",
)
_NO_TOOLS = _any_of(
    "not support (tool|function)",
    "no endpoints found that support tool",
    "tool(s| use| calling)`? (is|are) not supported",
    "tools param requires",
    "enable-auto-tool-choice",
)
_AUTH = _any_of("invalid.api.key", "api.key.(not.valid|invalid)", "authentication_error")
_ABOUT_A_KEY = _any_of("api.?key", r"\btoken\b", "credential", "authenticat", "unauthori[sz]ed")
_UNKNOWN_MODEL = _any_of(
    "model.{0,120}(not.found|not exist|is not available)",
    "(unknown|invalid|no such|not a valid) model",
)
_INVALID = _any_of("invalid_request", "invalid_argument")
_OLLAMA_OUT_OF_MEMORY = "model requires more system memory"
_PAGE_TITLE = regex(r"<title>([^<]{1,400})</title>", re.IGNORECASE)
_RETRY_DELAY = regex(r'"retryDelay":\s*"([\d.]{1,20})s"')

_WORDING: dict[FailureKind, tuple[str, str]] = {
    "transient": ("The model server failed", "Try again in a moment."),
    "auth": ("The server refused the credentials", "Check this provider's API key."),
    "billing": ("The account is out of credit or quota", "Add credit, or choose another model."),
    "overflow": ("The conversation exceeds the context window", "Shorten it: /compact or /drop."),
    "no-tools": ("The model does not support tools", "Choose another model to use them."),
    "rejected": ("The server rejected the request", ""),
}


def http_failure(status: int, headers: Mapping[str, str], body: bytes, now: float) -> Failure:
    """`headers` has lower-case names; `now` is Unix time, for a `Retry-After` that is a date."""
    if 300 <= status < 400:
        message = (
            f"The server answered with a redirect (HTTP {status}), which is never followed. "
            "Give the final address in --base-url."
        )
        return Failure("rejected", message, status)
    text = body.decode(errors="replace")
    kind = _kind(status, text)
    match kind, headers.get("x-should-retry"):
        case "transient", "false":
            kind = "rejected"
        case "rejected", "true":
            kind = "transient"
    retry_after_s = max(_retry_after_s(headers, now), _retry_delay_s(text))
    return _failure(kind, status, text, retry_after_s)


def stream_failure(payload: bytes) -> Failure:
    """An error event inside a 200 response."""
    text = payload.decode(errors="replace")
    status = _error_in(text)[1]
    return _failure(_kind(status, text), status, text, _retry_delay_s(text))


def excerpt(text: str) -> str:
    """One short printable line of a server's words."""
    printable = "".join(each if each.isprintable() else " " for each in text[:_SCAN_LIMIT_CHARS])
    line = " ".join(printable.split())
    if len(line) <= _DETAIL_LIMIT_CHARS:
        return line
    # Half of an echoed key would escape redaction, so the cut never falls inside one.
    return line[:_DETAIL_LIMIT_CHARS].rstrip(_KEY_CHARS) + "…"


def _kind(status: int, text: str) -> FailureKind:
    text = text[:_SCAN_LIMIT_CHARS]
    if status == 402 or _BILLING.search(text):
        return "billing"
    if status in (401, 407) or _AUTH.search(text):
        return "auth"
    if status == 403:  # It may as well be about the region, the model's terms or moderation.
        detail = _error_in(text)[0]
        return "auth" if _ABOUT_A_KEY.search(detail) or not detail.strip() else "rejected"
    # Limits on tokens per minute are worded like an overflow, so they come first.
    if status == 429 or _RATE_LIMIT.search(text):
        # With 413, this one request is over the limit, so no wait would help.
        return "rejected" if status == 413 else "transient"
    if status == 413 or _OVERFLOW.search(text):
        return "overflow"
    if _NO_TOOLS.search(text):
        return "no-tools"
    if not status:
        return "rejected" if _INVALID.search(text) else "transient"
    return "transient" if status in (408, 409) or status >= 500 else "rejected"


def _failure(kind: FailureKind, status: int, text: str, retry_after_s: float) -> Failure:
    cause, next_step = _WORDING[kind]
    detail = _error_in(text)[0][:_SCAN_LIMIT_CHARS]
    # llama.cpp refuses a parameter with 500.
    may_be_an_option = (kind, status) == ("transient", 500) or kind == "rejected"
    suspects = suspects_in(detail) if may_be_an_option else ()
    if status == 429 and kind == "transient":
        cause = "The server is limiting requests"
    elif status == 413 and kind == "overflow":
        cause = "The request is larger than the server takes"
    elif status == 413 and kind == "rejected":
        cause = "The request is over the account's limit of tokens for a minute"
        next_step = "Shorten it with /compact or /drop, or raise the limit."
    elif _OLLAMA_OUT_OF_MEMORY in detail:
        next_step = "A smaller window needs less: set OLLAMA_CONTEXT_LENGTH where troupe runs."
    elif kind == "rejected" and _UNKNOWN_MODEL.search(detail):
        next_step = "Check the model name; /model lists them."
    elif kind == "rejected" and status in (404, 405):
        next_step = "Check the model name and --base-url."
    if status:
        cause += f" (HTTP {status})"
    if detail := excerpt(detail).rstrip("."):
        cause += f": {detail}"
    return Failure(kind, f"{cause}. {next_step}".rstrip(), status, retry_after_s, suspects)


def _error_in(text: str, depth: int = 0) -> tuple[str, int]:
    """The message of an error body, and the status that it names or 0."""
    try:
        error = json.loads(text)
    except (ValueError, RecursionError):
        page = _PAGE_TITLE.search(text[:_SCAN_LIMIT_CHARS])  # As from a proxy, or the wrong server.
        return page[1] if page else text, 0
    match error:
        case {"error": inner} | [{"error": inner}] | {"choices": [{"error": inner}]} if inner:
            error = inner
    match error:
        case {"message": str(message)} | {"detail": str(message)} | str(message):
            pass
        case {"detail": [*problems]} | {"message": {"detail": [*problems]}} if problems:
            message = "; ".join(map(_validation_problem, problems))
        case _:
            return text, 0
    match error:
        # OpenRouter's own message is only "Provider returned error".
        case {"metadata": {"raw": raw}} if raw and not depth:
            message += f": {_error_in(raw if isinstance(raw, str) else json.dumps(raw), 1)[0]}"
        case {"param": str(parameter)} if parameter not in message:
            message = f"{parameter}: {message}"
    match error:
        case {"code": int(status)} if 400 <= status < 600:
            return message, status
    return message, 0


def _validation_problem(problem: object) -> str:
    """As Pydantic reports it, but without its copy of the request."""
    match problem:
        case {"loc": [*place], "msg": str(message)}:
            return f"{'.'.join(map(str, place))}: {message}"
    return json.dumps(problem)


def _retry_after_s(headers: Mapping[str, str], now: float) -> float:
    from email.utils import parsedate_to_datetime

    if milliseconds := _duration(headers.get("retry-after-ms", "")):
        return milliseconds / 1000
    value = headers.get("retry-after", "")
    try:
        date = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return _duration(value)
    return max(0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - now)


def _retry_delay_s(text: str) -> float:
    """Gemini names the wait in the error's `RetryInfo`, not in a header."""
    delay = _RETRY_DELAY.search(text[:_SCAN_LIMIT_CHARS])
    return _duration(delay[1]) if delay else 0


def _duration(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        return 0
    return max(0, number) if math.isfinite(number) else 0
