"""Valid inputs, by the target that starts from them."""

from tests.fuzz import configured, guarding, modelled

_KEY_BODY = "MIIEvQ" * 8
_ARMOUR = "-----{} PRIVATE KEY-----"

SEEDS = {
    guarding.secrets: (
        'export DB_PASSWORD="hunter2x9z"\\n"api_key": "a1b2c3d4e5f6"\npostgres://u:p4ssw0rd@db/x',
        f"{_ARMOUR.format('BEGIN')}\n{_KEY_BODY}\nAb==\n{_ARMOUR.format('END')}",
    ),
    configured.deny: (".env, *.{pem,key} ~/.ssh/\n./a/**/[a-c]?.txt\n!b\n'é.txt'\n$HOME/x\\ y",),
    configured.front_matter: (
        "---\nname: a\ndescription: >\n  Two\n  lines\ntools: [Read, Bash]\nhint: [a] [b]\n"
        'model: "p/m"\n---\n# Do\nFix $1 in $ARGUMENTS[1].\n',
    ),
    configured.imports: ("See @b\\ c.md, @.env and @~/x `@code`\n```\n@../y\n```\n",),
    configured.mcp_json: (
        '{"mcpServers": {"a": {"command": "x", "args": ["--token", "t", 1], "env": {"K": "${A}"}},'
        ' "b": {"url": "https://u:p@a.test/?key=${B:-c}", "oauth": {"callbackPort": 1}}}}',
        "{servers: {a: {type: 'local', command: ['x', '\\u00e9'], cwd: 'd',},}, // comment\n}",
    ),
    configured.hooks: (
        "hooks:\n  PreToolUse:\n  - matcher: Bash|Ed(it){1,2}\n"
        '    hooks: [{type: command, command: "a\\u00e9", timeout: 5}]\n'
        "  Stop: {hooks: [{command: b}]}\n",
    ),
    guarding.hook_answer: (
        '{"continue": true, "systemMessage": "a\\u001b", "hookSpecificOutput":'
        ' {"permissionDecision": "allow", "additionalContext": "\\ud83d\\ude00"}}',
        '{"decision": "block", "reason": "no"}',
    ),
    configured.endpoints: (
        "endpoints:\n  work:\n    base-url: https://a.test:8/v1\n    key-env: K\n"
        '    headers: {X-A: "${B} \\x41"}\n    models:\n'
        "      m-*: &m {window: 128k, reasoning: off, prices: {input: 1, output: 2.5}}\n"
        "      n: *m\n",
    ),
    modelled.loose_edit: (
        "def f():\n\tif a:\n\n\t\tb('é')\n|  if a:\n    b(‘é’)\n|  if c:\n    d()\n      e…\n",
        "x  = 1 – 2\ny|x = 1 - 2|x = 3 - 2",
    ),
    modelled.arguments: (
        '{"arguments": {"filePath": "a", "start_line": "2", "end_line": 5, "reason": "r"}}',
        '{"path": "a", "changes": "[{\\"old\\": 1, \\"new\\": \\"b\\"}]"}',
        '{"cmd": "ls", "timeout": 1.5, "is_background": "true"}',
    ),
    modelled.notebook: (
        '{"cells": [{"cell_type": "code", "source": [\n "a\\n",\n "\\u00e9"], "outputs":'
        ' [{"data": {"text/plain": ["1"], "image/png": ""}}, {"traceback": ["\\u001b[0mE"]}]}]}',
    ),
    modelled.text_calls: (
        '<tool_call>{"name": "read_file", "arguments": {"a": [1.5, "\\u00e9"]}}</tool_call>',
        '```json\n[{"tool": "read_file", "args": "{}"}]\n```',
        "read_file(a='\\xe9', b=[-1, {'c': None}])",
    ),
    modelled.schema: (
        '{"$ref": "#/$defs/a", "$defs": {"a": {"allOf": [{"properties": {"b": {}}}]}}, "anyOf":'
        ' [{"required": ["b"]}, {"properties": {"c": {"type": "object"}}, "required": ["c"]}]}',
    ),
    guarding.proxy_request: (
        "CONNECT a.test:443 HTTP/1.1\r\nHost: a\r\nProxy-Authorization: Basic YTpi\r\n\r\n",
        "POST http://u@[2001:db8::1]:8/a?b HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\n\r\nx",
    ),
    guarding.acp: (
        '{"id": 1, "method": "Prompt", "params": {"sessionId": "s", "prompt": [{"type": "text",'
        ' "text": "\\ud83d"}, {"type": "image", "data": "YQ==", "mimeType": "a"}]}}\n'
        '{"id": 2, "result": 1.5}\n{"method": "Initialize", "params": {"protocolVersion": 1}}',
    ),
    guarding.unescaping: ("é😀 \"a\" 'b'\n\t\\u0041\\x41 &amp; %20 a+b =C3=A9 <c>",),
}
