"""Credentials in what was sent. The detector runs now, so it also covers older sessions."""

from collections.abc import Mapping
from functools import lru_cache

import msgspec

from events.requests import Span
from replay.audit.matching import unescaped
from replay.audit.period import ALWAYS, Period
from replay.audit.report.carried import Carried, each_carried
from replay.audit.report.coverage import Coverage, Sessions
from store.config.secrets import Secrets

UNSCANNED = (
    "The text of requests to models was scanned for known shapes of credentials,\n"
    "and for the secrets in this environment. Media and other traffic were not."
)
_KEPT_CHARACTERS = 8000
"""Scans of texts up to this size are remembered, as every session repeats the harness."""


class SentSecret(msgspec.Struct):
    """One session sent it from one source to one destination. It never holds the value."""

    mask: str
    source: str
    destination: str
    model: str
    first_time: float
    session: str
    request: int


class SecretsReport(msgspec.Struct):
    coverage: Coverage
    secrets: list[SentSecret]


def find_sent_secrets(
    sessions: Sessions, environment: Mapping[str, str], period: Period = ALWAYS
) -> SecretsReport:
    """The values of `environment`'s secret variables are looked for too."""
    coverage, detector = Coverage(period), Secrets(environment, detects=True)
    found: list[SentSecret] = []

    def scan(text: str, path: str) -> tuple[str, ...]:
        return _masks(detector, text, path)

    scan_short = lru_cache(maxsize=1024)(scan)
    for carried in each_carried(sessions, coverage):
        seen: set[tuple[str, str, str]] = set()
        for request, destination, span in carried.spans():
            if span.encoding == "base64":
                continue
            text, path = carried.text_of(span), _path_of(span, carried)
            for mask in (scan if len(text) > _KEPT_CHARACTERS else scan_short)(text, path):
                source = request.origins.label(span.source)
                if path and path not in source:
                    source += f", of {path}"
                key = mask, detector.mask(source), destination
                if key not in seen and carried.claims.is_first(*request.record[:2], key):
                    prepared, session = request.prepared, carried.reading.session.id
                    place = request.record.time, session, prepared.request
                    found.append(SentSecret(*key, prepared.model.label, *place))
                seen.add(key)
    return SecretsReport(coverage, sorted(found, key=lambda each: each.first_time))


def _masks(detector: Secrets, text: str, path: str) -> tuple[str, ...]:
    """A key is found a line at a time, and only its first line stands for it."""
    masks: dict[str, None] = {}
    for reading in unescaped(text):
        last_key_end = -1
        for start, end, mask in detector.find(reading, path):
            if mask.startswith("[masked:PRIVATE_KEY_"):
                is_same_key = last_key_end >= 0 and "-----" not in reading[last_key_end:start]
                last_key_end = end
                if is_same_key:
                    continue
            masks[mask] = None
    return tuple(masks)


def _path_of(span: Span, carried: Carried) -> str:
    """The file that the text is from. In a dotenv file, more counts as a secret."""
    assert span.source
    if span.source.kind == "file":
        return span.source.name
    if (span.source.kind, span.source.name) == ("tool result", "read_file"):
        return next((each.path for each in reversed(carried.results_in(span))), "")
    return ""
