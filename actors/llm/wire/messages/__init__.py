"""Anthropic's Messages protocol, which Ollama and llama-server also speak."""

# The values of `Model.reasoning`. A model of which nothing is known is given a budget.
ADAPTIVE = "adaptive"
ALWAYS_ADAPTIVE = "always-adaptive"
"""It may refuse to have thinking disabled."""
BUDGET = "budget"
NO_REASONING = "none"
