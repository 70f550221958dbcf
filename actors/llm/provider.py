"""What troupe knows of one provider."""

from collections.abc import Awaitable, Callable, Mapping

from msgspec import Struct

from actors.llm.probes import Offer, Server

Environment = Mapping[str, str]


class Provider(Struct, frozen=True):
    protocol: str
    describe: Callable[[Server, str], Awaitable[Offer]]
    """Asks about a named model, and guesses where the server does not say."""
    choose: Callable[[Server], Awaitable[Offer | None]]
    """The model to use when none is named."""
    list_names: Callable[[Server], Awaitable[list[str]]]
    default_address: Callable[[Environment], str] = lambda environment: ""
    key_variables: tuple[str, ...] = ()
    """The variables that may hold its API key. The first that is set wins."""
    pasted_suffixes: tuple[str, ...] = ()
    """Ends of an endpoint's URL that people leave on its base, outermost first."""
    is_hosted: bool = False
    """A hosted provider needs a key, and has prices."""
    caches: bool = False
    cheap: str = ""
    """A cheap model, for refinement."""
