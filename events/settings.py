"""The settings in force. A field's type says how it is parsed; `_s` marks a duration."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from events.base import Event, SessionEvent

Permission = Literal["read-only", "ask", "workspace-write", "sandbox", "full-access"]
"""From the narrowest to the widest."""
ContextPolicy = Literal["trim", "keep"]
Efficiency = Literal["auto", "full", "summary"]
Effort = Literal["quick", "balanced", "max"]
Thinking = Literal["off", "low", "medium", "high", "auto"]

UNATTENDED_INCREASES = 3
"""With no terminal, how often a stall timeout or a budget grows by itself."""
TOOL_SETTINGS = (
    "rounds",
    "stall-timeout",
    "stall-increment",
    "autokill",
    "auto-stall",
    "auto-rounds",
    "retries",
    "retry-delay",
    "token-limit",
)


def _about(description: str) -> Meta:
    return Meta(description=description)


class Settings(msgspec.Struct, frozen=True, rename="kebab"):
    """Logged in full, so that a session replays after a default has changed."""

    model: Annotated[str, _about("`PROVIDER/NAME`; empty means discovery")] = ""
    base_url: Annotated[str, _about("Overrides the provider's endpoint")] = ""
    permission: Annotated[Permission, _about("What tools may do without asking")] = "ask"
    deny: Annotated[
        tuple[str, ...], _about("Path patterns that no file tool or reference may read")
    ] = ()
    sandbox_read: Annotated[tuple[str, ...], _about("Further paths that the sandbox shows")] = ()
    sandbox_write: Annotated[tuple[str, ...], _about("Further paths that it may write to")] = ()
    secrets: Annotated[bool, _about("Mask keys and tokens found in files and output")] = True
    checkpoints: Annotated[bool, _about("Record every change to the folder's files")] = True
    refine: Annotated[bool, _about("Rewrite terse prompts before each turn")] = True
    refine_model: Annotated[str, _about("The model that refines; empty is a cheap one")] = ""
    context: Annotated[ContextPolicy, _about("What the model keeps of earlier turns")] = "trim"
    auto_fold: Annotated[bool, _about("Summarise what falls off under `trim`")] = True
    efficiency: Annotated[Efficiency, _about("Harness sections after the first request")] = "auto"
    effort: Annotated[Effort, _about("How hard a turn works, and its token limit")] = "balanced"
    disabled_sections: Annotated[tuple[str, ...], _about("Harness sections to leave out")] = ()
    template: Annotated[str, _about("A file in `prompts/` that wraps each prompt")] = ""
    judges: Annotated[bool, _about("Have reviewers check each answer")] = False
    handshake: Annotated[bool, _about("Test tool calling after the context changes")] = False
    thinking: Annotated[Thinking, _about("How much the model reasons")] = "auto"
    theme: Annotated[str, _about("A built-in theme, or a file in `themes/`")] = "auto"
    notify: Annotated[bool, _about("Ring the bell and send OSC 9")] = True
    notify_min_s: Annotated[float, _about("Only a turn longer than this alerts")] = field(
        default=10.0, name="notify-min"
    )
    rounds: Annotated[int, _about("Tool rounds in a turn; 0 is unlimited")] = 200
    auto_rounds: Annotated[bool, _about("Add 100 rounds when one is left")] = True
    stall_timeout_s: Annotated[float, _about("Silence that counts as a stall; 0 never does")] = (
        field(default=600.0, name="stall-timeout")
    )
    stall_increment_s: Annotated[float, _about("What an increase adds to that")] = field(
        default=300.0, name="stall-increment"
    )
    auto_stall: Annotated[bool, _about("Increase the timeout at a stall")] = True
    autokill: Annotated[bool, _about("Kill the call at a stall")] = False
    token_limit: Annotated[int, _about("New tokens in a turn; 0 leaves it to the effort")] = 0
    retries: Annotated[int, _about("Retries after a transient model error")] = 3
    retry_delay_s: Annotated[float, _about("The first wait before a retry; it doubles")] = field(
        default=2.0, name="retry-delay"
    )
    idle_timeout_s: Annotated[float, _about("Silence after which a model's stream has failed")] = (
        field(default=300.0, name="idle-timeout")
    )
    unwatched_timeout_s: Annotated[
        float, _about("How long an idle detached session stays open with no window; 0 is for ever")
    ] = field(default=1800.0, name="unwatched-timeout")
    searxng_url: Annotated[str, _about("A SearXNG instance to search with, not DuckDuckGo")] = ""
    duckduckgo_url: Annotated[str, _about("DuckDuckGo's HTML search page")] = (
        "https://html.duckduckgo.com/html/"
    )
    wolfram_url: Annotated[str, _about("Wolfram Alpha's LLM API")] = (
        "https://www.wolframalpha.com/api/v1/llm-api"
    )


class SettingsLoaded(Event, frozen=True):
    settings: Settings
    from_flags: tuple[str, ...] = ()
    from_repository: tuple[str, ...] = ()
    """Names of those that a repository's file gave."""


class TrustChanged(Event, frozen=True):
    trusted: bool


class SettingChanged(SessionEvent, frozen=True):
    name: str
    value: Any
    persist: bool = False


def apply_setting(settings: Settings, event: Event) -> Settings:
    """The settings in force after this event."""
    match event:
        case SettingsLoaded():
            return event.settings
        case SettingChanged():
            return msgspec.convert(
                msgspec.to_builtins(settings) | {event.name: event.value}, Settings
            )
    return settings
