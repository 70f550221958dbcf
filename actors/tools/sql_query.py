"""Lets the model query a SQLite file."""

from functools import partial
from typing import Annotated

import msgspec
from msgspec.structs import replace

from actors.tools import files
from actors.tools.base import Arguments, Output, Tool, ToolContext
from events.tools import Plan


class SqlArguments(Arguments, frozen=True):
    database: Annotated[str, msgspec.Meta(min_length=1)]
    query: Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+\Z")]


class SqlQuery(Tool[SqlArguments]):
    name = "sql_query"
    read_only = True
    arguments = SqlArguments

    async def inspect(self, arguments: SqlArguments, context: ToolContext) -> Plan:
        name = arguments.database
        plan = await files.in_thread(name, lambda: files.plan_reading(name, context))
        return replace(plan, subject=context.secrets.mask(arguments.query))

    async def run(self, arguments: SqlArguments, plan: Plan, context: ToolContext) -> Output:
        from actors.tools.sqlite_reader import query

        run = partial(query, arguments.database, arguments.query, plan, context)
        return await files.in_thread(arguments.database, run)
