"""The log holds URLs without their credentials. This reads them again from the settings."""

from functools import cached_property

from msgspec.structs import replace

from actors.base import Host
from events.settings import Settings
from store.config.secrets import without_credentials
from store.config.settings import Layer, environment_layer, file_layer
from store.config.trust import Repository, load_repository

_FIELDS = tuple(name for name in Settings.__struct_fields__ if name.endswith("_url"))


def read_layers(host: Host, repository: Repository, *session: Layer) -> list[Layer]:
    """The sources of a session's settings, weakest first."""
    return [
        file_layer(host.home.settings),
        repository.layer,
        *session,
        environment_layer(host.environment),
        host.launch.flags,
    ]


def fit_for_log(settings: Settings) -> Settings:
    return replace(
        settings, **{name: without_credentials(getattr(settings, name)) for name in _FIELDS}
    )


class Endpoints:
    def __init__(self, host: Host) -> None:
        self._host = host

    @cached_property
    def _written(self) -> dict[str, str]:
        host = self._host
        layers = read_layers(host, load_repository(host.home, host.folder))
        urls = (
            url for layer in layers for name, url in layer.values.items() if name.endswith("-url")
        )
        return {without_credentials(url): url for url in urls}

    def as_written(self, url: str) -> str:
        return url and self._written.get(url, url)

    def restore(self, settings: Settings) -> Settings:
        return replace(
            settings, **{name: self.as_written(getattr(settings, name)) for name in _FIELDS}
        )
