"""`troupe doctor`: what troupe finds here."""

import os
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import partial
from importlib.util import find_spec

import trio
from msgspec.structs import replace

from actors.llm import discovery
from actors.llm.access import ModelAccess
from actors.llm.providers import PROVIDERS, api_key
from actors.llm.transport import Transport
from actors.llm.wire.base import ModelError
from actors.settings.default_mode import default_mode
from actors.terminal.colour import detect_depth
from actors.world.endpoints import fit_for_log
from actors.world.sandbox.session import Sandbox
from events.settings import Settings
from events.text import one_line, printable
from events.units import counted
from harness.loader import lay_over, load_builtins
from store.config.keys import Keys
from store.config.secrets import Secrets
from store.config.settings import (
    combine,
    environment_layer,
    file_layer,
    format_setting,
    setting_fields,
)
from store.config.trust import allowed_endpoints, load_repository
from store.errors import UsageError
from troupe.commands.common import environment_with_keys, home, print_table, working_folder

_NAMES_SHOWN = 4


def run(arguments: Namespace) -> int:
    if arguments.model is not None:
        from troupe.commands import doctor_model

        return doctor_model.run(arguments)
    if arguments.base_url is not None:
        raise UsageError("--base-url goes with --model, as in: troupe doctor --model compat/NAME")
    environment = environment_with_keys()
    keys = Keys(environment, partial(allowed_endpoints, home(), working_folder()))
    repository = load_repository(home(), working_folder())
    layers = [file_layer(home().settings), repository.layer, environment_layer(environment)]
    settings, origins = combine(layers)
    print_table(["terminal", ""], list(_terminal(environment)))
    print()
    print_table(["models", ""], trio.run(_models, settings, keys))
    print()
    print_table(["sandbox", ""], trio.run(_sandbox, environment))
    print()
    shown = fit_for_log(settings)
    if "permission" not in origins:
        default = default_mode(settings, working_folder(), home(), environment)
        if default.mode != shown.permission:
            origins["permission"] = f"default at a terminal; scripts get {shown.permission}"
            shown = replace(shown, permission=default.mode)
    rows = []
    for name, info in setting_fields().items():
        value = format_setting(name, getattr(shown, info.name))
        rows.append([name, one_line(value, 60), printable(origins.get(name, "default"))])
    print_table(["setting", "value", "from"], rows)
    if hooks := [(hook, layer.origin) for layer in layers for hook in layer.hooks]:
        mask = Secrets(environment, detects=True).mask
        rows = [
            [h.moment, one_line(h.matcher, 30), one_line(mask(h.command), 60), printable(origin)]
            for h, origin in hooks
        ]
        print()
        print_table(["hook", "matcher", "command", "from"], rows)
    problems = [problem for layer in layers for problem in layer.unread_guards + layer.problems]
    problems += keys.endpoints.problems
    problems += (problem for layer in layers for problem in layer.unread_hooks)
    problems += lay_over(load_builtins(), home().harness)[1]
    for problem in problems:
        print(f"problem: {printable(problem)}")
    return 1 if problems else 0


def _terminal(environment: Mapping[str, str]) -> Iterator[list[str]]:
    name = environment.get("TERM", "")
    yield ["TERM", printable(name) or "not set"]
    if os.isatty(0) and os.isatty(1):
        yield ["size", "{} columns, {} rows".format(*os.get_terminal_size(1))]
        yield ["line editor", "no, as TERM is dumb" if name == "dumb" else "yes"]
    else:
        yield ["line editor", "no, as input or output is not a terminal"]
    depth = detect_depth(environment)
    yield ["colours", "truecolor" if depth > 256 else str(depth or "none")]
    if "TMUX" in environment:
        yield ["tmux", "notifications need `set -g allow-passthrough on`"]


async def _sandbox(environment: Mapping[str, str]) -> list[list[str]]:
    with closing(Sandbox(working_folder(), home().root, environment)) as sandbox:
        probed = await sandbox.probe()
    if not probed.kind:
        return [["none", printable(f"The mode `sandbox` acts as `ask`. {probed.problem}")]]
    return [[probed.kind, "works: it stopped a trial write and a trial connection"]]


async def _models(settings: Settings, keys: Keys) -> list[list[str]]:
    addresses = discovery.addresses_to_list(settings.model, settings.base_url, keys)
    async with Transport() as transport:
        access = ModelAccess(keys, transport)
        found = await discovery.list_models(addresses, access)
        rows = [["in use", await _in_use(settings, access)]]
    for name in PROVIDERS | keys.endpoints.by_name:
        names = found.get(name)
        if isinstance(names, list):
            told = f"{counted(len(names), 'model')}: {', '.join(names[:_NAMES_SHOWN])}"
        else:
            told = names or _why_not_asked(name, keys)
        rows.append([name, one_line(told, 160)])
    on_disk = ", ".join(path.name for path in sorted(home().models.glob("*/*/*.gguf")))
    if not find_spec("xllamacpp"):
        return [*rows, ["local", "the `local` extra is not installed"]]
    return [*rows, ["local", printable(on_disk or "no model downloaded")]]


def _why_not_asked(name: str, keys: Keys) -> str:
    if name in keys.endpoints.by_name or (name != "compat" and api_key(name, keys.environment)):
        return f"not asked; try `troupe doctor --model {name}/NAME`"
    provider = PROVIDERS[name]
    return f"no key ({provider.key_variables[0]})" if provider.is_hosted else "no base-url"


async def _in_use(settings: Settings, access: ModelAccess) -> str:
    if settings.model.partition("/")[0] == "local":
        return printable(settings.model)
    try:
        model = await discovery.resolve(
            settings.model, settings.base_url, access, home().price_cache
        )
    except ModelError as error:
        return printable(str(error))
    return printable(model.describe()) if model else "local/starter"
