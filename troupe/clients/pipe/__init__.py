"""The client without a window: `-p`, piped lines, `--json` and dumb terminals."""
