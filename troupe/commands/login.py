"""`troupe login`."""

import os
import sys
from argparse import Namespace
from getpass import getpass

from actors.llm.credentials import store_key
from actors.llm.key_command import is_key
from actors.llm.providers import PROVIDERS, api_key
from store.config.keys import login_entry
from store.config.trust import allowed_endpoints
from store.errors import UsageError
from troupe.commands.common import home, working_folder


def run(arguments: Namespace) -> int:
    name = arguments.provider
    if name.startswith("mcp:"):
        from troupe.commands.mcp import log_in

        return log_in(name.removeprefix("mcp:"))
    endpoints = allowed_endpoints(home(), working_folder())
    if name in endpoints.left_out:
        raise UsageError(endpoints.left_out[name])
    if (endpoint := endpoints.by_name.get(name)) and endpoint.key_command:
        raise UsageError(f"{name} gets its key from its key-command, so none was stored.")
    keyed = [name for name, provider in PROVIDERS.items() if provider.key_variables]
    with_keys = dict.fromkeys([*keyed, *endpoints.by_name])
    if name not in with_keys:
        raise UsageError(f"{name!r} takes no key. Those that do: {', '.join(with_keys)}.")
    try:
        key = (getpass(f"API key for {name}: ") if os.isatty(0) else sys.stdin.readline()).strip()
    except (EOFError, UnicodeError):
        key = ""
    if not is_key(key):
        raise UsageError("That is not an API key, so nothing was stored.")
    store_key(home(), login_entry(name, endpoint), key)
    print(f"Stored in {home().credentials}.")
    if os.environ.get(endpoint.key_env) if endpoint else api_key(name, os.environ):
        print("The key in your environment wins for as long as it is set.")
    return 0
