"""Replaces the model's task list."""

from typing import Annotated, Literal

import msgspec

from actors.tools.base import Arguments, Output, Tool, ToolContext
from events.agents import TODO_MARKS, TODO_TOOL, Todo, TodosWritten
from events.content import repair
from events.text import one_line
from events.tools import Plan

_ITEM_COLUMNS = 200


class TodoArguments(Arguments, frozen=True, forbid_unknown_fields=False):
    """Models add the fields that other agents' lists have, such as an id or a priority."""

    content: Annotated[str, msgspec.Meta(pattern=r"\S")]
    status: Literal["pending", "in_progress", "completed"] = "pending"


class TodoWriteArguments(Arguments, frozen=True):
    todos: tuple[TodoArguments, ...]


class TodoWrite(Tool[TodoWriteArguments]):
    name = TODO_TOOL
    arguments = TodoWriteArguments

    async def inspect(self, arguments: TodoWriteArguments, context: ToolContext) -> Plan:
        return Plan("own", "")

    async def run(self, arguments: TodoWriteArguments, plan: Plan, context: ToolContext) -> Output:
        mask = context.secrets.mask
        todos = tuple(
            Todo(one_line(mask(repair(each.content)), _ITEM_COLUMNS), each.status)
            for each in arguments.todos
        )
        context.report(TodosWritten(todos))
        done = sum(todo.status == "completed" for todo in todos)
        lines = "".join(f"\n{TODO_MARKS[todo.status]} {todo.content}" for todo in todos)
        return Output(
            f"Your task list:{lines or ' empty.'}", summary=f"{done} of {len(todos)} done"
        )
