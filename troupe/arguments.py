"""The command line's grammar. Each command is a module of `troupe.commands` with a `run`."""

from argparse import SUPPRESS, Action, ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from troupe.parser import Parser

_ID_HELP = "a session's id or its prefix, a saved name or a bundle (default: this folder's latest)"
_MCP_HELP = "add, list or remove MCP servers"
EDITOR_FLAGS = ("--model", "--base-url", "--permission", "--effort", "--no-refine", "--yes")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, namespace: Namespace, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("troupe", version("troupe"))
        parser.exit()


def add_session_options(add: Callable[..., object]) -> None:
    add("-p", dest="prompt", metavar="TEXT", help="run one turn; piped input is added as a paste")
    add("--json", action="store_true", help="print the events as JSON Lines")
    add("--model", metavar="PROVIDER/NAME", help="the model to use")
    add("--base-url", metavar="URL", help="override the provider's endpoint")
    add(
        "--permission",
        metavar="MODE",
        help="read-only, ask, workspace-write, sandbox or full-access",
    )
    add("--effort", metavar="LEVEL", help="quick, balanced or max")
    add("--template", metavar="NAME", help="wrap each prompt in this file of prompts/")
    add(
        "--no-refine",
        dest="refine",
        action="store_const",
        const="off",
        help="send prompts as typed",
    )
    add("--listen", action="store_true", help="serve the session to `troupe attach`")
    add("--detach", action="store_true", help="run the session in a process of its own")
    add("--yes", action="store_true", help="agree to a model download")
    add("-C", dest="folder", metavar="DIR", help="act as if started in this folder")
    add("--output-format", choices=("text", "json"), help="json prints one object at the end")
    add("--output-schema", metavar="FILE", help="the answer must be JSON that fits this schema")
    add("--max-cost", metavar="USD", help="stop once this run has cost this much")
    add("--max-time", metavar="DURATION", help="stop after this long, such as 10m")
    add("--max-rounds", metavar="N", help="stop rather than run more rounds of tool calls")
    add("--allow", action="append", metavar="RULE", help="a rule for this run only (repeatable)")


def _add_mcp_actions(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)

    def action(name: str, summary: str) -> Callable[..., Action]:
        made = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        return made.add_argument

    in_project = "in this repository's .troupe/settings.yaml, not your own settings"
    add = action("add", "add a server to the settings")
    add("name", metavar="NAME")
    add("words", nargs="*", metavar="URL | -- COMMAND", help="a remote server, or a program to run")
    add("--env", action="append", metavar="NAME=VALUE", help="for the program (repeatable)")
    add("--header", action="append", metavar="'NAME: VALUE'", help="for the URL (repeatable)")
    add("--transport", choices=("stdio", "http", "sse"), help="default: whichever works")
    add("--project", action="store_true", help=in_project)
    action("list", "list the servers for this folder, without starting them")
    add = action("remove", "remove a server from the settings, with its login")
    add("name", metavar="NAME")
    add("--project", action="store_true", help=in_project)


def _session_parser() -> Parser:
    parser = Parser(
        prog="troupe",
        description="An LLM agent for the terminal that resumes, audits and replays. "
        'Without a command, it starts a session in this folder; troupe "fix the bug" starts it '
        "with that prompt.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    add_session_options(parser.add_argument)
    start = parser.add_mutually_exclusive_group().add_argument
    start("--new", action="store_true", help="start a new session")
    start(
        "--continue", dest="latest", action="store_true", help="resume this folder's latest session"
    )
    start("--resume", nargs="?", const="", metavar="ID", help="resume a session")
    return parser


def build_parser() -> ArgumentParser:
    parser = _session_parser()
    parser.without_commands = _session_parser
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str, *, takes_id: bool = True) -> Callable[..., Action]:
        subparser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if takes_id:
            subparser.add_argument("id", nargs="?", metavar="ID", help=_ID_HELP)
        return subparser.add_argument

    add = command("sessions", "list this folder's sessions, newest first", takes_id=False)
    add("action", nargs="?", choices=("delete",), help="delete a session")
    add("id", nargs="?", metavar="ID", help="the session to delete")
    add("--yes", action="store_true", help="delete without asking")
    add("--search", metavar="TEXT", help="only those whose conversation holds this")
    add("--all", action="store_true", help="of every folder")
    add("--json", action="store_true", help="a JSON line for each")

    add = command("login", "store a provider's API key, or log in to an MCP server", takes_id=False)
    add(
        "provider",
        metavar="PROVIDER",
        help="the key is asked for, or read from stdin; mcp:NAME opens a browser",
    )

    _add_mcp_actions(commands.add_parser("mcp", help=_MCP_HELP, description=_MCP_HELP))

    summary = "show the terminal, the models, the sandbox and the settings"
    add = command("doctor", summary, takes_id=False)
    add("--model", metavar="PROVIDER/NAME", help="instead, try this model with a few real requests")
    add("--base-url", metavar="URL", help="with --model: override the provider's endpoint")
    add("--yes", action="store_true", help="with --model: agree to a model download")

    add = command("log", "print a session's events")
    add("--type", action="append", metavar="TYPE", help="only events of this type (repeatable)")
    add("--turn", type=int, metavar="N", help="only the events of this turn")
    add("--follow", action="store_true", help="keep printing while the session is open")
    add("--json", action="store_true", help="a JSON line for each")

    add = command("audit", "show what the model was sent")
    add("--request", type=int, metavar="N", help="one request")
    add("--raw", action="store_true", help="with --request, the exact bytes of its body")
    add("--json", action="store_true", help="a JSON line for each request")

    add("--connections", action="store_true", help="each connection of a sandboxed command")
    add("--hooks", action="store_true", help="each hook that ran, and what came of it")
    add("--diff", type=int, nargs=2, metavar=("N", "M"), help="what changed between two requests")
    add("--grep", metavar="TEXT", help="whether this was ever sent; exit 1 if never")
    add("--regex", action="store_true", help="with --grep: TEXT is a regular expression")
    add("--ignore-case", action="store_true", help="with --grep: in any letter case")
    add("--all", action="store_true", help="totals or a search over every session, or a folder")
    add("--files", action="store_true", help="each file whose content was sent, and where to")
    add("--secrets", action="store_true", help="credentials that were sent; exit 1 on a find")
    add("--since", metavar="WHEN", help="only from this age or date on, such as 7d or 2026-12-24")
    add("--until", metavar="WHEN", help="only up to this age, or through this date")

    add = command("verify", "check a session's hash chain, blobs and requests")
    add("--head", metavar="HASH", help="also check that the log holds this earlier head")
    add("--all", action="store_true", help="every session, or each bundle of the folder given")
    add("--json", action="store_true", help="a JSON line for each session")

    add = command("replay", "play, debug or check a recorded session", takes_id=False)
    add("ids", nargs="*", metavar="ID", help=f"{_ID_HELP}; --check takes several, or a folder")
    add("--speed", type=float, default=1.0, metavar="X", help="this many times as fast")
    add("--until", type=int, metavar="SEQ", help="stop after this event")
    add("--step", action="store_true", help="debug it, forward and back by event")
    add("--check", action="store_true", help="compare today's effects with the recorded ones")
    add("--strict", action="store_true", help="with --check: compare every decision")
    add("--harness", metavar="DIR", help="with --check: lay these files over the recorded harness")
    add("--set", action="append", metavar="NAME=VALUE", help="with --check: suppose this setting")
    add("--request", type=int, metavar="N", help="with --harness or --set: rebuild this request")

    add = command("diff", "print what a session changed, as a patch")
    add("--turn", type=int, metavar="N", help="only what this turn changed")

    add = command("blame", "show which session, turn and request wrote each line", takes_id=False)
    add("file", metavar="FILE", help="a text file, as it is now")
    add("--json", action="store_true", help="a JSON line for each line")

    add = command("bisect", "find the first recorded change after which a command fails")
    add(
        "words", nargs="*", metavar="-- COMMAND", help="it runs in a copy; status 125 skips a state"
    )
    add(
        "--good", type=int, metavar="TURN", help="it passes after this turn (default: at the start)"
    )
    add("--bad", type=int, metavar="TURN", help="it fails after this turn (default: at the end)")

    add = command("fork", "open a copy of a session, up to and including a turn")
    add("--at", type=int, metavar="TURN", help="its last turn (default: the latest)")
    add(
        "--into", metavar="DIR", help="write that turn's files into this new folder, and work there"
    )
    # A default here would replace an option that was given before the word `fork`.
    add_session_options(partial(add, default=SUPPRESS))

    add = command("attach", "follow a session that was started with --detach or --listen")
    add("--read-only", action="store_true", help="only watch; this needs no --listen")

    add = command("stop", "end a detached session", takes_id=False)
    add("id", nargs="?", metavar="ID", help="an id or its prefix (default: this folder's only one)")

    add = command("acp", "serve an editor over the Agent Client Protocol", takes_id=False)

    def add_for_editor(flag: str, **options: Any) -> None:
        if flag in EDITOR_FLAGS:  # Without a default, a flag before `acp` holds too.
            add(flag, default=SUPPRESS, **options)

    add_session_options(add_for_editor)

    add = command("inspect", "open a session in the browser, live if it is running")
    add("--no-browser", action="store_true", help="only print the page's address")
    add("--all", action="store_true", help="open on the totals of every session, or of a folder")
    add("--since", metavar="WHEN", help="with --all: only from this age or date on")
    add("--until", metavar="WHEN", help="with --all: only up to this age, or through this date")

    add = command("export", "write a session to one file, or sessions to tables or traces")
    add(
        "--format",
        choices=("bundle", "markdown", "html", "asciicast", "parquet", "otlp"),
        help="default: by FILE's ending",
    )
    add("-o", dest="output", metavar="FILE", help="where to write it; a folder for parquet")
    add("--with-files", action="store_true", help="put the checkpoints into the bundle, unmasked")
    add("--all", action="store_true", help="parquet, otlp: every session, or a folder of bundles")
    add("--to", metavar="URL", help="otlp: post the traces to this collector")
    add("--with-content", action="store_true", help="parquet, otlp: add prompts, replies, results")

    add = command("completion", "print a shell's completion script", takes_id=False)
    add("shell", choices=("bash", "zsh", "fish"))
    return parser
