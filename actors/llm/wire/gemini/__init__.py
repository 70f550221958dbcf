"""Gemini's generateContent. A part's native data is its thought signature, as a JSON string."""

from urllib.parse import quote


def models_url(base_url: str) -> str:
    return f"{base_url}/v1beta/models"


def model_url(base_url: str, name: str) -> str:
    return f"{models_url(base_url)}/{quote(name, safe='')}"
