"""Who hears what. A handler names the events that it takes, in its parameter's annotation.

So an event costs only its listeners, and no second list can fall out of step with the code.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from types import FunctionType
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Protocol, Self, TypeVar

from events.base import Event, Record, SessionEvent

Decisions = Iterator[Event]
Phase = Literal["apply", "decide"]
ApplyT = TypeVar("ApplyT", bound=Callable[[Any, Any], None])
DecideT = TypeVar("DecideT", bound=Callable[[Any, Any], Decisions])


def applies(handler: ApplyT) -> ApplyT:
    """Marks a method that updates its object's state from an event."""
    vars(handler)["phase"] = "apply"
    return handler


def decides(handler: DecideT) -> DecideT:
    """Marks a method that yields what follows from an event, and changes nothing."""
    vars(handler)["phase"] = "decide"
    return handler


class Listener:
    """An object with handlers. Those that take the same event run in the order of the source."""

    name: ClassVar[str] = ""
    record = Record(0, 0, "", None, Event())
    """The record that is being handled."""

    @property
    def seq(self) -> int:
        return self.record.seq

    @property
    def now(self) -> float:
        """The time of the record that is being handled. A handler has no other clock."""
        return self.record.time

    def hear(self, record: Record) -> None:
        """Applies a record, for a reader that builds this state without an engine."""
        self.record = record
        for name in handlers(self, "apply", type(record.event)):
            getattr(self, name)(record.event)

    def with_parts(self) -> list["Listener"]:
        """The listeners among its attributes, which hear each event first, and then itself."""
        parts = (part for part in vars(self).values() if isinstance(part, Listener))
        return [*dict.fromkeys(each for part in parts for each in part.with_parts()), self]


def handlers(listener: Listener, phase: Phase, event: type[Event]) -> list[str]:
    """The names of the listener's methods that take this type of event."""
    kind: type = type(listener)
    return _handlers(kind, phase, event)


@cache
def _handlers(kind: type, phase: Phase, event: type) -> list[str]:
    return [name for name, taken in _taken(kind, phase).items() if issubclass(event, taken)]


@cache
def _taken(kind: type, phase: Phase) -> dict[str, Any]:
    return {
        name: member.__annotations__[member.__code__.co_varnames[1]]
        for base in reversed(kind.__mro__[:-1])
        for name, member in vars(base).items()
        if isinstance(member, FunctionType) and vars(member).get("phase") == phase
    }


class AgentViews(Protocol):
    def for_agent(self, agent: int) -> Self:
        """The same views of the session, with new ones of another agent's conversation."""

    @property
    def of_session(self) -> Sequence[Listener]: ...

    @property
    def of_agent(self) -> Sequence[Listener]: ...


class Decider(Listener):
    """The pure half of an actor. It is made without arguments, so replay can make it too."""

    serves: ClassVar[Literal["the main agent", "each agent", "all agents"]] = "the main agent"
    """With `each agent`, every agent has its own instance. Otherwise the session has just one."""
    peers: dict[int, Self]
    """The instance of each agent, for the one task that works for them all."""


DeciderT = TypeVar("DeciderT", bound=Decider)


class Handler(NamedTuple):
    call: Callable[[Any], Any]
    listener: Listener
    owner: str
    """The name of the actor or view that the listener is, or is a part of."""
    agent: int | None
    """The agent that its decisions belong to. None means the agent of their cause."""


class Route(NamedTuple):
    apply: tuple[Handler, ...]
    decide: tuple[Handler, ...]


_Seat = tuple[Listener, str, int | None]


class Roster(Generic[DeciderT]):
    """The views and actors of every agent, and each event's route through them."""

    def __init__(self, cast: Sequence[type[DeciderT]], views: AgentViews) -> None:
        self._cast = cast
        self._views: dict[int, AgentViews] = {}
        self._peers: list[dict[int, DeciderT]] = [{} for _ in cast]
        self._seats: dict[Listener, list[Listener]] = {}
        self.routes: dict[tuple[int, type[Event]], Route] = {}
        """Those that `route` has found so far, by agent and type of event."""
        self._seat(0, views)

    @property
    def actors(self) -> list[DeciderT]:
        """The main agent's."""
        return [peers[0] for peers in self._peers]

    @property
    def agents(self) -> list[int]:
        return list(self._views)

    def listeners(self, agent: int = 0) -> list[Listener]:
        """The views and actors that hear this agent's records, with their parts."""
        return [listener for listener, _, _ in self._audience([agent])]

    def admit(self, agent: int) -> None:
        if agent not in self._views:
            self._seat(agent, self._views[0].for_agent(agent))

    def dismiss(self, agent: int) -> None:
        if agent and agent in self._views:
            del self._views[agent]
            for peers in self._peers:
                if agent in peers:
                    del self._seats[peers.pop(agent)]
            self.routes.clear()

    def route(self, agent: int, event: type[Event]) -> Route:
        audience = list(self._audience(self._views if issubclass(event, SessionEvent) else [agent]))
        self.routes[agent, event] = route = Route(
            tuple(_bound(audience, "apply", event)), tuple(_bound(audience, "decide", event))
        )
        return route

    def _seat(self, agent: int, views: AgentViews) -> None:
        self._views[agent] = views
        for kind, peers in zip(self._cast, self._peers, strict=True):
            if agent == 0 or kind.serves == "each agent":
                peers[agent] = actor = kind()
                actor.peers, self._seats[actor] = peers, actor.with_parts()
                for part in self._seats[actor]:
                    vars(part)["views"] = views
        self.routes.clear()

    def _audience(self, agents: Iterable[int]) -> Iterator[_Seat]:
        """Views come first, so an actor always sees them with the present event applied."""
        present = [agent for agent in agents if agent in self._views]
        yield from ((view, view.name, None) for view in self._views[0].of_session)
        for agent in present:
            yield from ((view, view.name, agent) for view in self._views[agent].of_agent)
        for kind, peers in zip(self._cast, self._peers, strict=True):
            is_for_all = kind.serves == "all agents"
            for agent in [0] if is_for_all else filter(peers.__contains__, present):
                for part in self._seats[peers[agent]]:
                    yield part, kind.name, None if is_for_all else agent


def _bound(audience: Sequence[_Seat], phase: Phase, event: type[Event]) -> Iterator[Handler]:
    for listener, owner, agent in audience:
        for name in handlers(listener, phase, event):
            yield Handler(getattr(listener, name), listener, owner, agent)
