"""The commands that show or change what the model sees."""

from actors.base import Views
from actors.context.reports import drop, tokens_by_source
from actors.context.window import ContextWindow
from events.base import Event
from events.commands import CommandFinished, CommandIssued
from events.history import ChatCleared, SummaryStarted, SummaryUndone
from events.runtime.routing import Decisions
from events.settings import SettingChanged
from events.units import counted
from store.views.conversation import Conversation
from store.views.excerpt import Excerpt


def answer(command: CommandIssued, views: Views, window: ContextWindow) -> Decisions:
    prompt, model = views.prompt, window.model
    match command.name, command.words:
        case "clear", []:
            yield ChatCleared()
            yield command.finish("The chat is forgotten. The log keeps it.")
        case "history", []:
            count = 1 + len(prompt.compose(model).messages)
            yield command.finish(f"{counted(count, 'message')} in context, with the system prompt")
        case "context", []:
            window_tokens = model.window_tokens if views.status.model else 0
            yield command.finish(
                tokens_by_source(prompt.compose(model), views.settings.context, window_tokens)
            )
        case "context", ["trim" | "keep" as policy]:
            yield SettingChanged("context", policy, persist=True)
            yield command.finish(f"context: {policy}")
        case "fold", ["auto", "on" | "off" as switch]:
            yield SettingChanged("auto-fold", switch == "on", persist=True)
            yield command.finish(f"auto-fold: {switch}")
        case "compact", ["undo" | "show" as verb]:
            yield from _review_summary(command, prompt.conversation, undo=verb == "undo")
        case ("fold", []) | ("compact", _):
            yield _summarise_now(command, prompt.excerpt(model), window.kept_tokens)
        case "drop", _:
            yield from drop(command, prompt.excerpt(model), prompt.conversation)
        case "clear" | "history" | "context" | "fold", _:
            yield command.fail_with_usage()


def _review_summary(command: CommandIssued, conversation: Conversation, *, undo: bool) -> Decisions:
    summaries = conversation.cuts.summaries
    if not summaries:
        yield command.fail("There is no summary in the context.")
    elif undo:
        *earlier, undone = summaries
        folds = (each for each in reversed(earlier) if each.kind == undone.kind == "fold")
        yield SummaryUndone(undone.kind, next((fold.content.text for fold in folds), ""))
        yield command.finish(f"The last {undone.kind} is undone.")
    else:
        yield CommandFinished(command.command, content=summaries[-1].content)


def _summarise_now(command: CommandIssued, excerpt: Excerpt, kept_tokens: float) -> Event:
    if not (excerpt.fallen or excerpt.entries):
        return command.fail("There is nothing to summarise.")
    # The last turn stays word for word, unless it is all there is, or most of the trouble.
    last = [entry for entry in excerpt.entries if entry.turn == excerpt.entries[-1].turn]
    older = excerpt.fallen + excerpt.entries[: len(excerpt.entries) - len(last)]
    if not older or sum(entry.tokens for entry in last) > kept_tokens:
        older += last
    if command.name == "fold":
        return SummaryStarted("fold", (excerpt.fallen or older)[-1].number, command.command)
    return SummaryStarted("compaction", older[-1].number, command.command, command.arguments)
