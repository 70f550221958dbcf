"""Sorts what a server says went wrong into a `Failure`, the same way for every protocol."""

import json
import math
import re
import string
from collections.abc import Mapping
from datetime import UTC

from events.requests import Failure, FailureKind

_DETAIL_LIMIT_CHARS = 400
_SCAN_LIMIT_CHARS = 65_536
_KEY_CHARS = string.ascii_letters + string.digits + "-_.~+/=%"


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_BILLING = _any_of(
    "insufficient_quota",
    "credit.balance",
    "spend_limit_(exceeded|reached)",
    "billing_error",
    r'"quotaId":\s*"[^"]{0,200}PerDay',
)
_RATE_LIMIT = _any_of("rate.limit")
_OVERFLOW = _any_of(
    "context.length",
    "context.size",
    "context window",
    "prompt (is )?too long",
    "request_too_large",
    "input token count.{0,80}exceeds the maximum",
    "reduce the length of the messages",
)
_NO_TOOLS = _any_of(
    "not support (tool|function)",
    "no endpoints found that support tool",
    "tool(s| use| calling)`? (is|are) not supported",
    "tools param requires",
    "enable-auto-tool-choice",
)
_AUTH = _any_of("invalid.api.key", "api.key.(not.valid|invalid)", "authentication_error")
_INVALID = _any_of("invalid_request", "invalid_argument")
_PAGE_TITLE = re.compile(r"<title>([^<]{1,400})</title>", re.IGNORECASE)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"([\d.]{1,20})s"')

_WORDING: dict[FailureKind, tuple[str, str]] = {
    "transient": ("The model server failed", "Try again in a moment."),
    "auth": ("The server refused the credentials", "Check this provider's API key."),
    "billing": ("The account is out of credit or quota", "Add credit, or choose another model."),
    "overflow": ("The conversation exceeds the context window", "Shorten it: /compact or /drop."),
    "no-tools": ("The model does not support tools", "Choose another model to use them."),
    "rejected": ("The server rejected the request", "Check the model name and --base-url."),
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
    return _failure(kind, status, _error_in(text)[0], retry_after_s)


def stream_failure(payload: bytes) -> Failure:
    """An error event inside a 200 response."""
    text = payload.decode(errors="replace")
    detail, status = _error_in(text)
    return _failure(_kind(status, text), status, detail, _retry_delay_s(text))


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
    if status in (401, 403, 407) or _AUTH.search(text):
        return "auth"
    # Limits on tokens per minute are worded like an overflow, so they come first.
    if status == 429 or _RATE_LIMIT.search(text):
        return "transient"
    if status == 413 or _OVERFLOW.search(text):
        return "overflow"
    if _NO_TOOLS.search(text):
        return "no-tools"
    if not status:
        return "rejected" if _INVALID.search(text) else "transient"
    return "transient" if status in (408, 409) or status >= 500 else "rejected"


def _failure(kind: FailureKind, status: int, detail: str, retry_after_s: float = 0) -> Failure:
    cause, next_step = _WORDING[kind]
    if status == 429 and kind == "transient":
        cause = "The server is limiting requests"
    elif status == 413 and kind == "overflow":
        cause = "The request is larger than the server takes"
    if status:
        cause += f" (HTTP {status})"
    if detail := excerpt(detail).rstrip("."):
        cause += f": {detail}"
    return Failure(kind, f"{cause}. {next_step}", status, retry_after_s)


def _error_in(text: str) -> tuple[str, int]:
    """The message of an error body, and the status that it names or 0."""
    try:
        error = json.loads(text)
    except (ValueError, RecursionError):
        page = _PAGE_TITLE.search(text[:_SCAN_LIMIT_CHARS])  # As from a proxy, or the wrong server.
        return page[1] if page else text, 0
    match error:
        case {"error": inner} | [{"error": inner}] if inner:
            error = inner
    match error:
        case {"message": str(message), "code": int(status)} if 400 <= status < 600:
            return message, status
        case {"message": str(message)} | {"detail": str(message)} | str(message):
            return message, 0
    return text, 0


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
