"""Reads a skill's instructions when the model wants them."""

from pathlib import Path

import trio

from actors.tools.base import Arguments, InternalTool, Output, ToolContext, ToolError
from events.tools import Plan
from harness.markdown import Reader
from store.errors import TroupeError
from store.views.harness import not_among


class LoadSkillArguments(Arguments, frozen=True):
    name: str


class LoadSkill(InternalTool[LoadSkillArguments]):
    name = "load_skill"
    read_only = True
    arguments = LoadSkillArguments

    async def run(self, arguments: LoadSkillArguments, plan: Plan, context: ToolContext) -> Output:
        skill = context.harness.skills.get(arguments.name.strip())
        if skill is None:
            raise ToolError(not_among("skill", arguments.name, context.harness.skills))
        reader, path = Reader(context.deny_list, context.secrets), Path(skill.path)
        within = Path(skill.within) if skill.within else None
        try:
            page = await trio.to_thread.run_sync(reader.page, path, within)
        except TroupeError as error:
            raise ToolError(f"{error}.") from error
        preface = context.harness.text("skill-preface", folder=path.parent)
        # Half of a skill would be followed as if it were all. This is a quarter of the window.
        limit_bytes = max(context.window_tokens, context.limit_bytes)
        return Output(
            f"{preface}\n\n{page.body}", summary=skill.description, limit_bytes=limit_bytes
        )
