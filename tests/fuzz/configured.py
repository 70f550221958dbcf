"""Properties of the readers of settings and instructions, which may be a stranger's."""

from pathlib import Path

from harness.agents import find_agents
from harness.instructions import InstructionFiles
from harness.markdown import Reader
from harness.places import Place
from harness.templates import fill, load_templates
from store.config.deny import DenyList
from store.config.endpoints import BUILT_IN, read_endpoints
from store.config.hooks import MOMENTS, parse_hooks
from store.config.mcp_files import Servers
from store.config.patterns import split_patterns
from store.config.secrets import Secrets
from store.config.yamlfile import Document, YamlError
from store.errors import TroupeError
from tests.fuzz.holding import file_holding, loggable

NOWHERE = Path("/no/such/project")


def deny(data):
    """Only names are matched, since `covers` would search any folder that a pattern names."""
    text = data.decode(errors="replace")
    try:
        patterns = split_patterns(text) + split_patterns(text.split("\n"))
    except ValueError as error:
        assert str(error).startswith("The pattern `")
        return False
    matches = DenyList([*patterns, ".env"], NOWHERE, "/no/such/home")._matches
    assert matches(f"{NOWHERE}/a/.ENV"), "one pattern undid another"
    for name in patterns:
        if name.replace(".", "").isalnum():
            assert matches(f"{NOWHERE}/{name}") and matches(f"{NOWHERE}/a/{name}/b")
    return bool(patterns)


def _reader(folder):
    return Reader(DenyList((), folder, ""), Secrets({}, detects=True))


def front_matter(data):
    """A file is either taken or named."""
    with file_holding("a.md", data) as path:
        places, reader = [Place(path.parent, path.parent, False)], _reader(path.parent)
        agents, skipped = find_agents(places, reader)
        templates, problems = load_templates(places, reader)
    assert len(agents) + len(skipped) == len(templates) + len(problems) == 1
    assert loggable((agents, templates))
    assert all(
        "typed" in fill(template, "typed")
        for template in templates.values()
        if "$" not in template.body
    )
    return bool(agents)


def imports(data):
    with file_holding("AGENTS.md", data) as path:
        root = path.parent
        (root / "b c.md").write_text("imported @AGENTS.md")
        (root / ".env").write_text("hidden")
        files = InstructionFiles(root, _reader(root), root)
        files.add_folder(root)
    names = [each.path for each in files.found]
    assert names == ["AGENTS.md", "b c.md"][: len(names)] and loggable(files.found)
    return len(names) == 2


def mcp_json(data):
    servers = Servers()
    with file_holding(".mcp.json", data) as path:
        servers.read(path, NOWHERE)
    assert all(problem.startswith(str(path)) for problem in servers.problems)
    assert loggable(list(servers.origins))
    for server in servers.by_name.values():
        assert bool(server.command) != bool(server.url)
        assert loggable((server.for_digest(), list(server.describe()), server.secrets()))
        try:
            server.expanded({"A": "a"})
        except TroupeError as error:
            assert loggable(str(error))
    return bool(servers.by_name)


def hooks(data):
    """A guard that was written is either in force or reported as a guard."""
    try:
        written = Document(NOWHERE, data.decode(errors="replace")).values.get("hooks", {})
    except YamlError:
        return False
    skipped = []
    found = parse_hooks(written, lambda reason, is_guard: skipped.append((reason, is_guard)))
    assert loggable((found, skipped))
    assert all(each.moment in MOMENTS and each.command and each.timeout_s > 0 for each in found)
    if isinstance(written, dict) and "'command':" in str(written.get("PreToolUse")):
        is_in_force = any(each.moment == "PreToolUse" for each in found)
        assert is_in_force or any(is_guard for _, is_guard in skipped)
    return bool(found)


def endpoints(data):
    with file_holding("settings.yaml", data) as path:
        found = read_endpoints(path, NOWHERE)
    assert not found.by_name.keys() & {*BUILT_IN, *found.left_out}
    assert loggable((found.by_name, found.problems))
    for endpoint in found.by_name.values():
        assert endpoint.base_url.lower().startswith(("http://", "https://"))
        assert all(value.isprintable() for value in endpoint.headers.values())
        assert loggable((list(endpoint.describe()), endpoint.about("m-1")))
    return bool(found.by_name)
