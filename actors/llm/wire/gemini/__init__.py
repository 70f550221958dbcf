"""Gemini's generateContent. A part's native data is its thought signature, as a JSON string."""

from urllib.parse import quote


def models_url(base_url: str) -> str:
    return f"{base_url}/v1beta/models"


def model_url(base_url: str, name: str, *, is_versioned: bool = False) -> str:
    models = f"{base_url}/models" if is_versioned else models_url(base_url)
    return f"{models}/{quote(name, safe='')}"
