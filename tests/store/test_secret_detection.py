"""What the detector takes for a secret, and what it leaves alone."""

import json
import re
import string

import pytest

from actors.world.capture import Capture
from store.config.detection.find import find_secrets
from store.config.secrets import Secrets
from tests.kit.made_up import github_token, key_body, noise, private_key

mask = Secrets({}, detects=True).mask
KEY, VALUE = private_key(), noise(24)


def values(text, path=""):
    return [(found.kind, text[slice(*found.span)]) for found in find_secrets(text, path)]


@pytest.mark.parametrize(
    ("kind", "prefix", "rest"),
    [
        ("GITHUB_TOKEN", "gho_", noise(36)),
        ("GITHUB_TOKEN", "github_pat_", f"{noise(22)}_{noise(59)}"),
        ("ANTHROPIC_KEY", "sk-ant-", f"api03-{noise(93)}AA"),
        ("OPENAI_KEY", "sk-proj-", f"{noise(70)}_{noise(70, 1)}"),
        ("API_KEY", "sk-", noise(48)),
        ("STRIPE_KEY", "sk_live_", noise(24)),
        ("AWS_KEY_ID", "AKIA", noise(16, letters=string.ascii_uppercase)),
        ("GOOGLE_KEY", "AIza", noise(35)),
        ("SLACK_TOKEN", "xoxb-", f"1234567890-1234567890-{noise(24)}"),
        ("HUGGING_FACE_TOKEN", "hf_", noise(34)),
        ("NPM_TOKEN", "npm_", noise(36)),
        ("JWT", "eyJ", f"{noise(30)}.eyJ{noise(60)}.{noise(43)}"),
    ],
    ids=lambda value: value[:8],
)
def test_a_token_is_known_by_its_shape_but_not_within_a_longer_word(kind, prefix, rest):
    token = prefix + rest
    for text in (token, f"Bearer {token}.", json.dumps({"a": f"x\n{token}"}), f"鍵は{token}です"):
        assert values(text) == [(kind, token)]
    assert values(f"A{token}") == []


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("DB_PASSWORD=hunter2", "hunter2"),
        ("export api_key = 'two words' # the old one", "two words"),
        ('SECRET_KEY="a\\"b#c"\r', 'a\\"b#c'),
        ("SMTP_PASS=a b c  # note", "a b c"),
        ("PIN_SECRET=#1234", "#1234"),
        ("# OLD_TOKEN=abcdef", "abcdef"),
        ("DATABASE_URL=postgres://me:p@ss@db/x", "p@ss"),
        ("HOST=localhost", None),
        ("API_KEY=", None),
        ('API_KEY=""', None),
        ("API_KEY= # fill this in", None),
        ("API_KEY=your-key-here", None),
        ("API_KEY=${OTHER_KEY}", None),
        ("TOKEN_TTL=3600", None),
        ("MAX_TOKENS=4096", None),
        ("BYPASS=everything", None),
        ("USE_TOKEN=true", None),
        ("SSH_KEY=~/.ssh/work", None),
        ("STRIPE_PUBLIC_KEY=abc123abc123", None),
        ("# Token: ask the team for one", None),
    ],
)
def test_in_a_dotenv_file_the_name_decides(line, value):
    found = values(f"A=1\n{line}\nB=2\n", "app/.env.local")
    assert [text for _, text in found] == ([value] if value else [])


@pytest.mark.parametrize(
    "form",
    ["API_KEY={}", "./.env:3:API_KEY={}", "+API_KEY='{}'", "use API_KEY={}, then", "a://me:{}@db"],
)
def test_an_assignment_is_found_in_any_output(form):
    assert mask(form.format(VALUE)) in (
        form.format(f"[masked:{name}]") for name in ("API_KEY", "URL_PASSWORD")
    )


@pytest.mark.parametrize(
    "code",
    [
        "connect(API_KEY=api_key, TOKEN=settings.TOKEN_V2)",
        "    SECRET_KEY=load_secret2(),",
        "TOKEN=$(cat token1.txt)",
        'API_KEY="${API_KEY_2:-none}"',
        "password = request.form['password']",
        f'integrity "sha512-{noise(86)}=="',
        f"--hash=sha256:{noise(64, letters='0123456789abcdef')}",
        "ghp_" + "x" * 36,
        "https://user:password@host/",
        KEY.replace("RSA PRIVATE KEY", "CERTIFICATE"),
        'START = b"{}"\nEND = b"{}"\nimport this\n'.format(
            *KEY.splitlines()[:: len(key_body()) + 1]
        ),
    ],
    ids=lambda code: code[:20],
)
def test_code_hashes_and_samples_are_left_alone(code):
    assert values(code) == []


@pytest.mark.parametrize(
    "text",
    [
        KEY,
        private_key(kind="OPENSSH ").replace("\n", "\r\n"),
        private_key(headers="Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF\n\n"),
        json.dumps({"private_key": KEY, "after": "kept"}),
        json.dumps(json.dumps(KEY)),
        KEY.replace("\n", " "),
        "".join(f"a/key.pem:{n}:{line}\n" for n, line in enumerate(KEY.splitlines())),
        "".join(f'    "{line}\\n"\n' for line in KEY.splitlines()),
        KEY[:400],
        KEY[-400:].partition("\n")[2],
    ],
    ids=[
        "plain",
        "crlf",
        "headers",
        "json",
        "json-twice",
        "echo",
        "grep",
        "source",
        "head",
        "tail",
    ],
)
def test_a_private_key_loses_its_body_and_keeps_its_lines(text):
    masked = mask(text)
    assert not [line for line in key_body() if line[:12] in masked]
    assert masked.count("\n") == text.count("\n")
    assert re.findall("PRIVATE KEY|kept", masked) == re.findall("PRIVATE KEY|kept", text)
    assert mask(masked) == masked


@pytest.mark.parametrize("filler", ["line\n", "word,"])
def test_no_cut_between_chunks_or_blocks_lets_a_secret_through(filler):
    secrets = f"{github_token()} {KEY} API_KEY={VALUE} "
    for shift in range(0, len(secrets), 85):
        data = (filler * ((65_536 - shift + 20) // 5) + secrets + filler * 15_000).encode()
        capture = Capture()
        for start in range(0, len(data), 1001):
            capture.feed(data[start : start + 1001])
        shown = capture.displayed(mask).decode()
        assert not [part for part in (github_token(), VALUE, *key_body()) if part[-10:] in shown]


def test_the_latest_line_shows_no_part_of_a_secret():
    excerpt = Secrets({}, detects=True).mask_excerpt
    for output in (KEY[:1500], f"got {github_token()[:20]}", "sk-proj-" + noise(300)):
        capture = Capture()
        capture.feed(output.encode())
        assert output[-10:] not in capture.last_line(excerpt)
    assert excerpt("building ghost_module2") == "building ghost_module2"


def test_a_plain_password_in_the_folder_is_masked_only_beside_its_name(tmp_path):
    (tmp_path / "web").mkdir()
    (tmp_path / "web/.env").write_text(f"db_password = postgres\nKEY={VALUE}\n", "utf-16")
    masked = Secrets({}, detects=True, folder=tmp_path).mask(
        f"db_password = postgres\nimport postgres\n{VALUE}"
    )
    assert masked == "db_password = [masked:db_password]\nimport postgres\n[masked:KEY]"
