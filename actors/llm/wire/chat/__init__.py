"""Chat Completions, as OpenAI-compatible servers speak it."""
