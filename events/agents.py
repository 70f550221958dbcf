"""Sub-agents, and the plans and task lists that keep long work on course."""

from typing import Literal

from events.base import Event, SessionEvent, Value
from events.content import TextPart

TASK_TOOL, TODO_TOOL = "task", "todo_write"
MOST_AT_ONCE = 8


class AgentKind(Value, frozen=True):
    name: str
    description: str
    instructions: str
    tools: tuple[str, ...] | None = None
    """None means every tool that a sub-agent may have."""
    model: str = ""
    """`PROVIDER/NAME`, if it is not the session's."""
    only_looks: bool = False
    is_from_repository: bool = False
    barred_tools: tuple[str, ...] = ()

    def has_tool(self, name: str) -> bool:
        if name in (TASK_TOOL, TODO_TOOL) or _is_among(name, self.barred_tools):
            return False
        return self.tools is None or _is_among(name, self.tools)


def _is_among(tool: str, names: tuple[str, ...]) -> bool:
    """`mcp__SERVER` stands for all of that server's tools."""
    servers = (name.removesuffix("__") for name in names if name.startswith("mcp__"))
    return tool in names or any(tool.startswith(f"{server}__") for server in servers)


class AgentKindsListed(Event, frozen=True):
    """The kinds of sub-agent that files define. The built-in ones are harness entries."""

    kinds: tuple[AgentKind, ...] = ()


class TaskChangedFiles(Event, frozen=True):
    """What the sub-agent of a `task` call changed, whether or not it came to an answer."""

    call: str
    paths: tuple[str, ...]


class PlanningChanged(SessionEvent, frozen=True):
    """While it is on, every agent can only look, whatever the mode."""

    is_on: bool


class PlanProposed(Event, frozen=True):
    """The answer that was just given is a plan. `PlanSettled` follows."""

    turn: int


class PlanEditWanted(Event, frozen=True):
    turn: int


class PlanEdited(Event, frozen=True):
    turn: int
    text: str
    """Empty if the plan is as it was."""


class PlanSettled(Event, frozen=True):
    turn: int
    note: tuple[TextPart, ...] = ()
    """What the model is told next. Without it, the turn ends."""


class Todo(Value, frozen=True):
    content: str
    status: Literal["pending", "in_progress", "completed"] = "pending"


class TodosWritten(Event, frozen=True):
    todos: tuple[Todo, ...]


class TodosShown(Event, frozen=True):
    """The list that is now in force. It is empty once no item is open."""

    todos: tuple[Todo, ...] = ()


TODO_MARKS = {"pending": "[ ]", "in_progress": "[>]", "completed": "[x]"}
