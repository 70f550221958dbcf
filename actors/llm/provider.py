"""What troupe knows of one provider."""

from collections.abc import Awaitable, Callable, Mapping

from msgspec import Struct

from actors.llm.probes import ModelFacts, ProbedServer
from store.config.endpoints import EndpointConfig

Environment = Mapping[str, str]


class Provider(Struct, frozen=True):
    protocol: str
    describe: Callable[[ProbedServer, str], Awaitable[ModelFacts]]
    """Asks about a named model, and guesses where the server does not say."""
    choose: Callable[[ProbedServer], Awaitable[ModelFacts | None]]
    """The model to use when none is named."""
    list_names: Callable[[ProbedServer], Awaitable[list[str]]]
    default_address: Callable[[Environment], str] = lambda environment: ""
    address_variable: str = ""
    """The variable by which its vendor's SDK is pointed at a gateway."""
    key_variables: tuple[str, ...] = ()
    """The variables that may hold its API key. The first that is set wins."""
    pasted_suffixes: tuple[str, ...] = ()
    """Ends of an endpoint's URL that people leave on its base, outermost first."""
    is_hosted: bool = False
    """A hosted provider needs a key, and has prices."""
    caches: bool = False
    cheap: str = ""
    """A cheap model, for refinement."""
    endpoint: EndpointConfig | None = None
    """Its entry in the settings, if it is a named endpoint."""
