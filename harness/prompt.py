"""What a turn's request holds. Each request is built from the one before it, where it can be."""

from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from events.content import Message, TextPart, ToolSpec, estimate_tokens, part_tokens
from events.model import Model
from events.requests import LeftOut
from harness.attachments import Attachments
from harness.examples import EXAMPLES, examples
from harness.history import messages_of
from harness.situation import Situations
from harness.system import SystemPrompt, describe_tools
from store.views.conversation import Conversation
from store.views.excerpt import Excerpt, excerpt_of, merge_neighbours
from store.views.harness import Harness
from store.views.model import ModelStatus
from store.views.session import SessionStatus
from store.views.tools import ToolList
from store.views.turns import Entry

# A small model reads slowly, and fills in every argument that it is shown.
STARTER_TOOLS = {
    "read_file": ("file_path",),
    "list_files": ("path",),
    "search_local": ("query",),
    "write_file": ("file_path", "content"),
    "edit_file": ("file_path", "old_string", "new_string"),
    "bash_exec": ("command",),
}
_SANDBOX_ARGUMENTS = ("outside_sandbox", "reason")
_TOOL_FRAMING_BYTES = 70


class Composed(NamedTuple):
    system: tuple[TextPart, ...]
    tools: tuple[ToolSpec, ...]
    messages: list[Message]
    left_out: tuple[LeftOut, ...] = ()

    @property
    def tool_tokens(self) -> int:
        texts = (tool.name + tool.description + tool.schema for tool in self.tools)
        return estimate_tokens(sum(len(text) + _TOOL_FRAMING_BYTES for text in texts))


class _Chat(NamedTuple):
    conditions: object
    """Everything that the excerpt depends on, apart from entries that were added since."""
    newest: Entry | None
    excerpt: Excerpt
    messages: list[Message]


class Prompt:
    """Composes one agent's requests. What it keeps only saves time; results never differ."""

    def __init__(
        self,
        session: SessionStatus,
        harness: Harness,
        tools: ToolList,
        status: ModelStatus,
        agent: int = 0,
    ) -> None:
        self.conversation = Conversation()
        self.system = SystemPrompt(status)
        self.attachments = Attachments()
        self.situations = Situations(session)
        self._session, self._harness, self._tools = session, harness, tools
        self._agent = agent
        self._fixed_cache: tuple[object, Composed, int] | None = None
        self._chat_cache: _Chat | None = None

    def excerpt(self, model: Model) -> Excerpt:
        return self._chat(model).excerpt

    def fixed(self, model: Model) -> Composed:
        """What every turn's request starts with."""
        return self._fixed(model)[0]

    def fixed_tokens(self, model: Model) -> int:
        """The estimate for the system prompt, the tools and any examples."""
        return self._fixed(model)[1]

    def compose(self, model: Model) -> Composed:
        chat, (fixed, _) = self._chat(model), self._fixed(model)
        messages = self.attachments.sendable(chat.messages, model, self._harness)
        if fixed.messages:
            messages = merge_neighbours([*fixed.messages, *messages])
        return Composed(fixed.system, fixed.tools, messages, chat.excerpt.left_out)

    def _chat(self, model: Model) -> _Chat:
        conversation, policy = self.conversation, self._session.settings.context
        cuts, last, turns = conversation.cuts, self._chat_cache, conversation.turns
        running = turns[-1].number if turns and not turns[-1].outcome else 0
        # Under `keep` a new turn only adds messages, unless a summary covers the last one's prompt.
        is_prompt_summarised = (
            running and turns[-1].entries and turns[-1].entries[0].number <= cuts.through
        )
        turn = running if policy == "trim" or is_prompt_summarised else -1
        logic = self._session.opened.logic
        conditions = cuts, policy, turn, self._harness.revision, model, logic
        if last and last.newest and last.conditions == conditions and turn and model.tools:
            added = conversation.entries_after(last.newest)
            if added == []:
                return last
            if added and not is_prompt_summarised and self._needs_no_note(last.excerpt, added):
                tail = merge_neighbours([last.messages[-1], *(entry.message for entry in added)])
                excerpt, messages = last.excerpt.followed_by(added), last.messages[:-1] + tail
                self._chat_cache = _Chat(conditions, added[-1], excerpt, messages)
                return self._chat_cache
        excerpt = excerpt_of(conversation, policy, with_calls=model.tools)
        can_grow = model.tools and excerpt.entries and turns[-1].entries
        newest = turns[-1].entries[-1] if can_grow else None
        messages, tokens = messages_of(
            excerpt,
            conversation,
            self.situations,
            self._harness,
            model,
            logic=logic,
        )
        excerpt = excerpt._replace(tokens=excerpt.tokens + tokens)
        self._chat_cache = _Chat(conditions, newest, excerpt, messages)
        return self._chat_cache

    def _needs_no_note(self, excerpt: Excerpt, added: list[Entry]) -> bool:
        """Whether the date, the branch and the mode are still as the model was last told."""
        facts = self.situations.of_turn.get
        return all(facts(entry.turn) == facts(excerpt.entries[-1].turn) for entry in added)

    def _fixed(self, model: Model) -> tuple[Composed, int]:
        session, harness = self._session, self._harness
        facts = self.situations.first or self.situations.present  # A warm-up precedes any turn.
        conditions = (
            *(model, harness.revision, self.system.is_due_in_full),
            *(session.settings, session.opened, session.memory_index, session.expects_sandbox),
            facts,
            *(self._tools.offered, self._tools.listed),
        )
        if not self._fixed_cache or self._fixed_cache[0] != conditions:
            tools = self._tools.specs if model.tools else ()
            if kind := session.sub_agents.get(self._agent):
                tools = tuple(tool for tool in tools if kind.has_tool(tool.name))
            if model.small:
                tools = tuple(_for_starter(tool) for tool in tools if tool.name in STARTER_TOOLS)
                if EXAMPLES not in harness.entries:  # In older logs a small model cannot search.
                    tools = tuple(tool for tool in tools if tool.name != "search_local")
            told = self._tools.instructions_for(tools)
            system = self.system.parts(harness, session, model, facts, kind, told)
            tools = describe_tools(harness, tools, briefly=model.small)
            tools = tuple(self._fit_to_sandbox(tool, model) for tool in tools)
            shown = examples(harness) if model.small and model.tools else []
            fixed = Composed(system, tools, shown)
            parts = (*system, *(part for message in shown for part in message.parts))
            self._fixed_cache = conditions, fixed, sum(map(part_tokens, parts)) + fixed.tool_tokens
        return self._fixed_cache[1:]

    def _fit_to_sandbox(self, tool: ToolSpec, model: Model) -> ToolSpec:
        """Only a model whose commands are confined hears of the sandbox, and of the way out."""
        if not (entry := self._harness.entries.get(f"sandbox-{tool.name}")):
            return tool
        if self._session.expects_sandbox:
            note = entry.summary if model.small else entry.body
            return replace(tool, description=f"{tool.description} {note}")
        schema = msgspec.json.decode(tool.schema)
        for name in _SANDBOX_ARGUMENTS:
            schema["properties"].pop(name, None)
        return replace(tool, schema=msgspec.json.encode(schema).decode())


def _for_starter(tool: ToolSpec) -> ToolSpec:
    schema = msgspec.json.decode(tool.schema)
    if "edits" in schema["properties"]:  # Without it, the single edit is not optional.
        schema["required"] = STARTER_TOOLS[tool.name]
    schema["properties"] = {name: schema["properties"][name] for name in STARTER_TOOLS[tool.name]}
    return ToolSpec(tool.name, msgspec.json.encode(schema).decode())
