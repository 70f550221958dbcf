"""Combines the sources of a session's settings, and limits what a saved file may set."""

from collections.abc import Collection
from typing import get_args

from actors.base import Host
from actors.world.endpoints import fit_for_log, read_layers
from events.settings import Permission, Settings, SettingsLoaded
from store.config.settings import ADDING_UP, Layer, combine
from store.config.trust import Repository
from store.saved_format import SavedSettings

_ENDPOINT = frozenset({"model", "base-url"})
"""These two only make sense together."""


def saved_layer(saved: SavedSettings, host: Host, repository: Repository) -> Layer:
    """The file may be anyone's, so it gets no more than the user's own settings allow."""
    own, _ = combine(read_layers(host, repository))
    mode = min(saved.mode, own.permission, key=get_args(Permission).index)
    values = {"permission": mode, "effort": saved.effort, "template": saved.template}
    layer = Layer("saved session", values)
    if mode != saved.mode:
        layer.problems.append(
            f"This session was saved in {saved.mode} mode, which a file cannot grant. "
            f"It runs in {mode}; /permission changes that."
        )
    proposed, _ = combine(
        read_layers(host, repository, Layer(layer.origin, {"model": saved.model}))
    )
    if saved.model and _fits_endpoint(proposed, own):
        layer.values["model"] = saved.model
    elif saved.model and proposed.model != own.model:
        layer.problems.append(
            f"The saved model {saved.model} is left out, as you have no endpoint set for it. "
            "To use it, give --model and --base-url."
        )
    return layer


def _fits_endpoint(proposed: Settings, own: Settings) -> bool:
    """The user's endpoint must not get another provider's key, and `compat` has no default."""
    provider = proposed.model.partition("/")[0]
    if proposed.base_url:
        return provider == (own.model.partition("/")[0] or "compat")
    return provider != "compat"


def with_endpoint(names: Collection[str]) -> frozenset[str]:
    return frozenset(names) if _ENDPOINT.isdisjoint(names) else _ENDPOINT.union(names)


def settings_loaded(layers: list[Layer], repository: Repository) -> SettingsLoaded:
    settings, origins = combine(layers)
    # What it added to a list must end with the trust, whichever source added last.
    added = (name for name in ADDING_UP if name in repository.layer.values)
    origins |= dict.fromkeys(added, repository.written.origin)
    return SettingsLoaded(
        fit_for_log(settings),
        tuple(name for name, origin in origins.items() if origin == layers[-1].origin),
        tuple(name for name, origin in origins.items() if origin == repository.written.origin),
    )
