"""Which model a session has, and finding it."""

from events.base import Event, SessionEvent, Transient, Value
from events.units import format_count

REVISION = 1
"""What `Model.revision` is for a model found today. Since 1, tool schemas are made portable,
reasoning goes back to any server of Chat Completions, Claude streams a call's arguments, and
OpenAI's calls go back with a status."""


class Prices(Value, frozen=True):
    """In US dollars for a million tokens."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    long_from_tokens: int = 0
    long: "Prices | None" = None
    """For a request with more input than `long_from_tokens`."""
    by_time: "tuple[tuple[int, Prices], ...]" = ()
    """Where they change in the course of a day: each with its start, in seconds of the UTC day."""

    def at(self, unix_time: float) -> "Prices":
        begun = (prices for start_s, prices in self.by_time[::-1] if start_s <= unix_time % 86_400)
        return next(begun, self)


class Model(Value, frozen=True, cache_hash=True):
    """A model that was found, with what the request builder must know about it."""

    provider: str
    name: str
    protocol: str
    base_url: str
    window_tokens: int
    tools: bool = True
    small: bool = False
    """A starter-class model: it gets few tools and the harness summaries."""
    media: tuple[str, ...] = ()
    """The media types that it takes as attachments."""
    media_limit_bytes: int = 50_000_000
    caches: bool = False
    """Whether its provider bills a repeated prefix at a lower price."""
    cheap: str = ""
    """A cheaper model of the same provider, for refinement."""
    max_output_tokens: int = 0
    """0 is unknown."""
    reasoning: str = ""
    """How it is asked to reason, in its protocol's own word; `none` if it cannot."""
    prices: Prices | None = None
    revision: int = 0
    """The version of the rules that build its requests, so that old logs keep their bytes."""
    efforts: tuple[str, ...] = ()
    """The levels of reasoning that it takes, in its provider's words. Empty is unknown."""
    binds_prefix: bool = False
    """Whether its signatures hold only while all before them is unchanged, in any protocol."""
    refused: tuple[str, ...] = ()
    """The optional parts of a request that its server does not take."""
    doubt: str = ""
    """Why its window and abilities are a guess, if its server failed to tell them."""
    is_versioned: bool = False
    """Whether `base_url` already names the API's version, so that the protocol adds none."""

    @property
    def route(self) -> str:
        return f"{self.label} at {self.base_url}"

    @property
    def label(self) -> str:
        return f"{self.provider}/{self.name}"

    def describe(self) -> str:
        kinds = dict.fromkeys(
            "pdf" if kind.endswith("/pdf") else kind.partition("/")[0] for kind in self.media
        )
        abilities = ["tools" if self.tools else "no tools", *kinds]
        window = f"{format_count(self.window_tokens)} window"
        return f"{self.route} ({', '.join([window, *abilities])})"


class ModelWanted(Event, frozen=True):
    """An empty `name` asks for discovery."""

    name: str = ""
    base_url: str = ""
    is_switch: bool = False
    """The settings follow, if it is found."""


class ModelListWanted(Event, frozen=True):
    command: int


class ModelSelected(SessionEvent, frozen=True):
    model: Model


class ModelUnavailable(SessionEvent, frozen=True):
    reason: str


class OptionRefused(SessionEvent, frozen=True):
    """Later requests to this model leave it out."""

    route: str
    option: str


class SideModelWanted(Event, frozen=True):
    name: str
    base_url: str = ""


class SideModelFound(SessionEvent, frozen=True):
    name: str
    model: Model | None = None
    problem: str = ""


class ProgressMade(Transient, frozen=True):
    """A download or a load. An empty label ends it; a total of 0 is unknown."""

    label: str = ""
    done: int = 0
    total: int = 0


SearchOutcome = ModelSelected | ModelUnavailable
