"""How each program is set up and started. Every endpoint that it has is the benchmark's server."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench import install
from bench.server import MODEL, WINDOW_TOKENS, Server
from bench.terminal import Terminal

_PASTE_MODE_ON = b"\x1b[?2004h"


def _write(path: Path, value: object) -> None:
    """JSON is also YAML."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def _configure_troupe(home: Path, url: str) -> dict[str, str]:
    tools = ("TROUPE_SEARXNG_URL", "TROUPE_DUCKDUCKGO_URL", "TROUPE_WOLFRAM_URL")
    return dict.fromkeys(("OLLAMA_HOST", "HF_ENDPOINT", *tools), url) | {
        "TROUPE_HOME": str(home),
        "TROUPE_MODEL": f"compat/{MODEL}",
        "TROUPE_BASE_URL": f"{url}/v1",
        "TROUPE_REFINE": "off",
        "TROUPE_TOKEN_LIMIT": "1000000",  # The longest answer is over a turn's usual limit.
    }


def _configure_llm(home: Path, url: str) -> dict[str, str]:
    model = {"model_id": MODEL, "model_name": MODEL, "api_base": f"{url}/v1"}
    _write(home / "extra-openai-models.yaml", [model])
    return {"LLM_USER_PATH": str(home), "OPENAI_BASE_URL": f"{url}/v1"}


def _configure_pi(home: Path, url: str) -> dict[str, str]:
    models = [{"id": MODEL, "contextWindow": WINDOW_TOKENS}]
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "none"}
    _write(home / "models.json", {"providers": {MODEL: provider | {"models": models}}})
    choice = {"defaultProvider": MODEL, "defaultModel": MODEL}
    _write(home / "settings.json", choice | {"tuiMode": "regular"})
    return {
        "PI_CODING_AGENT_DIR": str(home),
        "PI_OFFLINE": "1",
        "PI_SKIP_VERSION_CHECK": "1",
        "PI_TELEMETRY": "0",
    }


def _configure_aichat(home: Path, url: str) -> dict[str, str]:
    client = {"type": "openai-compatible", "name": MODEL, "api_base": f"{url}/v1"}
    settings = {"model": f"{MODEL}:{MODEL}", "sync_models_url": url, "compress_threshold": 0}
    _write(home / "config.yaml", settings | {"clients": [client | {"models": [{"name": MODEL}]}]})
    return {"AICHAT_CONFIG_DIR": str(home)}


@dataclass(frozen=True)
class Program:
    install: Callable[[], list[str]]
    configure: Callable[[Path, str], dict[str, str]]
    chat: tuple[str, ...]
    """The arguments for a new conversation that keeps its history."""
    one_shot: tuple[str, ...]
    prompt_sign: bytes = _PASTE_MODE_ON
    """Once this is printed, a typed key is no longer thrown away."""


PROGRAMS = {
    "llm": Program(install.llm, _configure_llm, ("chat", "-m", MODEL), ("-m", MODEL), b"\n> "),
    "pi": Program(install.pi, _configure_pi, (), ("-p",)),
    "aichat": Program(install.aichat, _configure_aichat, ("--session",), ()),
    "troupe": Program(install.troupe, _configure_troupe, ("--new",), ("--new", "-p")),
}


@dataclass(frozen=True)
class Player:
    """An installed program, with a home of its own."""

    program: Program
    command: list[str]
    server: Server
    home: Path
    folder: Path

    def environment(self) -> dict[str, str]:
        self.home.mkdir(parents=True, exist_ok=True)
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "DO_NOT_TRACK": "1",
            **self.program.configure(self.home, self.server.url),
        }

    def start(self, *arguments: str) -> Terminal:
        return Terminal([*self.command, *arguments], self.environment(), self.folder)

    @contextmanager
    def chat(self, *arguments: str) -> Iterator[tuple[Terminal, float]]:
        """At the prompt, with the seconds that it took to get there."""
        with self.start(*(arguments or self.program.chat)) as terminal:
            yield terminal, terminal.reach_prompt(self.program.prompt_sign)
