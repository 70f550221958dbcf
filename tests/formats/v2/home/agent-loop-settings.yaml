model: work/test-model
permission: sandbox
secrets: on
checkpoints: on
sandbox-read: [~/data]
sandbox-write: [~/cache]
unwatched-timeout: 1h
endpoints:
  work:
    protocol: chat
    base-url: http://127.0.0.1:40359/v1
    key-env: WORK_KEY
    headers: {X-Team: tools}
    models:
      "*": {window: 128k, media: [image], prices: {input: 1, output: 2}}
hooks:
  PreToolUse:
    - matcher: Bash
      hooks:
        - type: command
          command: "if grep -q 'git push'; then echo 'Never push.' >&2; exit 2; fi"
          timeout: 30
