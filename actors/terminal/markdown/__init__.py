"""Markdown, code and diffs as styled lines. Nothing here does I/O."""
