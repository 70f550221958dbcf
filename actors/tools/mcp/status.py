"""What the running servers offer, beside what the model is offered."""

from collections.abc import Collection, Iterator

from actors.tools.mcp.connection import McpConnection
from actors.tools.mcp.offers import command_of
from actors.tools.mcp.tool import name_tools
from events.mcp import ServerInstructions, ServerToolsListed
from events.screen import SERVER_PROMPTS, SERVER_RESOURCES, CompletionsOffered

UPDATE_ADVICE = "The model keeps the old list until /mcp update."
_NAMED_CHANGES = 5
_LISTED_RESOURCES = 10


def tools_found(connections: Collection[McpConnection]) -> ServerToolsListed:
    specs = {each.name: each.offers.tools for each in connections}
    instructions = tuple(
        ServerInstructions(each.name, each.offers.instructions)
        for each in connections
        if each.offers.instructions
    )
    return ServerToolsListed(tuple(specs), name_tools(specs), instructions)


def describe_change(connection: McpConnection, listed: ServerToolsListed) -> str:
    """How the server's tools differ from those that the model has. Empty if they do not."""
    old = {
        each.tool: (each.spec.schema, each.spec.description)
        for each in listed.tools
        if each.server == connection.name
    }
    new = {spec.name: (spec.schema, spec.description) for spec in connection.offers.tools}
    changes = {
        "added": [name for name in new if name not in old],
        "removed": [name for name in old if name not in new],
        "altered": [name for name in new if old.get(name, new[name]) != new[name]],
    }
    return "; ".join(f"{verb} {_first_few(names)}" for verb, names in changes.items() if names)


def _first_few(names: list[str]) -> str:
    more = len(names) - _NAMED_CHANGES
    return ", ".join(names[:_NAMED_CHANGES]) + f" and {more} more" * (more > 0)


def status_lines(
    connections: Collection[McpConnection], listed: ServerToolsListed
) -> Iterator[str]:
    for connection in connections:
        name, offers = connection.name, connection.offers
        yield f"{name}: {connection.state}"
        yield from (f"  {tool.spec.name}" for tool in listed.tools if tool.server == name)
        yield from (f"  {each.usage(name)}  {each.description}".rstrip() for each in offers.prompts)
        yield from (f"  @{name}:{uri}" for uri in offers.resources[:_LISTED_RESOURCES])
        if (more := len(offers.resources) - _LISTED_RESOURCES) > 0:
            yield f"  Tab after @{name}: completes these and {more} more."
        yield from (f"  {problem}" for problem in offers.problems)
        if connection.has_started and (change := describe_change(connection, listed)):
            yield f"  Its tools changed: {change}. {UPDATE_ADVICE}"


def completions(connections: Collection[McpConnection]) -> Iterator[CompletionsOffered]:
    prompts = (command_of(c.name, each.name) for c in connections for each in c.offers.prompts)
    resources = (f"{c.name}:{uri}" for c in connections for uri in c.offers.resources)
    yield CompletionsOffered(SERVER_PROMPTS, tuple(prompts))
    yield CompletionsOffered(SERVER_RESOURCES, tuple(resources))
