"""Prices and windows from genai-prices. Its import is slow, so each answer is kept on disk."""

import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec

from events.model import Prices
from store.atomic import write_atomically
from store.home import make_private_folder

_FRESH_S = 7 * 86_400
_STEP_S = 1800
"""Some prices change with the time of day, on the hour or the half hour."""
_TABLE_IDS = {"gemini": "google", "moonshot": "moonshotai", "xai": "x-ai"}
_RATES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")


class Listed(msgspec.Struct, frozen=True):
    looked_up: float
    prices: Prices | None = None
    window_tokens: int | None = None
    table: float = 0
    """When the table was installed. A newer one may know a model that this one lacks."""


_UNLISTED = Listed(0)
_NEWER_THAN_THE_TABLE = {
    ("anthropic", "claude-sonnet-5-6"): Listed(0, Prices(2, 10, 0.1, 2.5), 1_000_000),
    ("anthropic", "claude-opus-5-6"): Listed(0, Prices(4, 20, 0.2, 5), 1_000_000),
}
"""As pi-ai 1.11.0 lists them."""


def look_up(provider: str, name: str, cache: Path | None) -> Listed:
    """Blocks. The cache is disposable."""
    known: dict[str, Listed] = {}
    with suppress(OSError, ValueError):
        known = msgspec.json.decode(cache.read_bytes(), type=dict[str, Listed]) if cache else {}
    label = f"{provider}/{name}"
    kept, table = known.get(label), _table_time()
    if not kept or kept.table != table or abs(time.time() - kept.looked_up) > _FRESH_S:
        found = _from_table(_TABLE_IDS.get(provider, provider), name)
        known[label] = msgspec.structs.replace(found, looked_up=time.time(), table=table)
        with suppress(OSError):
            if cache:
                make_private_folder(cache.parent)
                write_atomically(cache, msgspec.json.encode(known), mode=0o600)
    return known[label]


def _table_time() -> float:
    spec = find_spec("genai_prices")
    return Path(spec.origin).stat().st_mtime if spec and spec.origin else 0


def _from_table(provider_id: str, name: str) -> Listed:
    from genai_prices.data_snapshot import get_snapshot

    try:
        _, model = get_snapshot().find_provider_model(name.lower(), None, provider_id, None)
    except LookupError:
        return _NEWER_THAN_THE_TABLE.get((provider_id, name), _UNLISTED)
    now = datetime.now(UTC)
    prices = _tiered(model.get_prices(now))
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    runs = groupby(
        range(0, 86_400, _STEP_S),
        lambda start_s: _tiered(model.get_prices(midnight + timedelta(seconds=start_s))),
    )
    by_time = tuple((next(starts), each) for each, starts in runs if each)
    if prices and len(by_time) > 1:
        prices = msgspec.structs.replace(prices, by_time=by_time)
    return Listed(time.time(), prices, model.context_window)


def _tiered(price: object) -> Prices | None:
    rates = [getattr(price, rate, None) for rate in _RATES]
    starts = [tier.start for tier in getattr(rates[0], "tiers", ())]
    prices = _prices(rates, 0)
    if prices and starts:
        prices = msgspec.structs.replace(
            prices, long_from_tokens=starts[0], long=_prices(rates, starts[0])
        )
    return prices


def _prices(rates: list[Any], from_tokens: int) -> Prices | None:
    taken, given, read, written = (_rate(rate, from_tokens) for rate in rates)
    return None if taken is None or given is None else Prices(taken, given, read, written)


def _rate(rate: Any, from_tokens: int) -> float | None:
    if hasattr(rate, "tiers"):
        rate = [rate.base, *(tier.price for tier in rate.tiers if tier.start <= from_tokens)][-1]
    return None if rate is None else float(rate)
