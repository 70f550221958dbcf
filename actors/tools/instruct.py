"""Gives the model the full text of a section that its prompt only summarises."""

from actors.tools.base import Arguments, InternalTool, Output, ToolContext, ToolError
from events.tools import Plan
from store.views.harness import in_full, not_among


class InstructArguments(Arguments, frozen=True):
    name: str = ""


class Instruct(InternalTool[InstructArguments]):
    name = "instruct"
    read_only = True
    arguments = InstructArguments

    async def run(self, arguments: InstructArguments, plan: Plan, context: ToolContext) -> Output:
        sections = context.harness.sections(context.settings.disabled_sections)
        name = arguments.name.strip()
        chosen = [section for section in sections if name.lower() in ("", section.name.lower())]
        if not chosen:
            raise ToolError(not_among("section", name, (section.name for section in sections)))
        summary = ", ".join(section.name for section in chosen)
        return Output("\n\n".join(map(in_full, chosen)), summary=summary)
