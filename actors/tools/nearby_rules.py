"""A subfolder's own AGENTS.md, which the model gets when it first works there."""

from collections.abc import Collection, Iterator
from pathlib import Path

from actors.tools.base import ToolContext
from events.content import Source, TextPart
from events.tools import Plan
from harness.instructions import InstructionFiles
from harness.markdown import Reader
from store.config.trust import repository_root


def instructions_near(
    plan: Plan, known: Collection[Source], context: ToolContext, problems: list[str]
) -> Iterator[TextPart]:
    """Those of each folder on the way to the call's path, apart from the `known`. This blocks."""
    path = Path(plan.path)
    if plan.access not in ("read", "write") or not context.is_inside(path):
        return
    places = [place for place in (path, *path.parents) if context.folder in place.parents]
    if not places or "node_modules" in places[0].parts[len(context.folder.parts) :]:
        return
    files = InstructionFiles(
        repository_root(context.folder),
        Reader(context.deny_list, context.secrets, context.troupe_home),
    )
    for place in reversed(places):
        files.add_folder(place)
    problems += files.problems
    for file in files.found:
        source = Source("project instructions", file.path)
        if source not in known and file not in context.harness.instructions:
            preface = context.harness.text("instructions-preface", path=file.path)
            yield TextPart(source, context.session.blobs.put_text(f"{preface}\n{file.text}"))
