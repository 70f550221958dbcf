"""Turns what a server answers into text and pictures."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec
from mcp import types

from actors.tools.base import Output
from actors.tools.mcp.offers import Resource
from actors.world.images import Picture, fit_image
from store.textfile import NotText, decode

_IMAGE_LIMIT = 20
_MEDIA = ("image/", "audio/", "video/", "application/pdf")

_Contents = types.TextResourceContents | types.BlobResourceContents


def output_of_call(result: types.CallToolResult) -> Output:
    images: list[Picture] = []
    texts = [_text_of(block, images) for block in result.content]
    structured = result.structured_content
    if structured is not None and not _is_told(structured, result.content):
        texts.append(msgspec.json.encode(structured).decode())
    return Output("\n".join(texts), failed=bool(result.is_error), images=tuple(images))


def output_of_prompt(result: types.GetPromptResult) -> Output:
    """It is sent as one message of the user's, so a scripted dialogue names its speakers."""
    images: list[Picture] = []
    is_dialogue = any(message.role != "user" for message in result.messages)
    texts = [
        f"{message.role}: " * is_dialogue + _text_of(message.content, images)
        for message in result.messages
    ]
    return Output("\n\n".join(texts), images=tuple(images))


def resource_of(result: types.ReadResourceResult) -> Resource:
    match result.contents:
        case [types.BlobResourceContents() as only] if _is_media(only):
            return Resource(data=base64.b64decode(only.blob), media_type=only.mime_type or "")
        case [only]:
            return Resource(_text_in(only))
    return Resource("\n".join(map(_quoted, result.contents)))


def _text_of(block: types.ContentBlock, images: list[Picture]) -> str:
    """A picture is added to `images`."""
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent():
            return _add_image(block.data, images)
        case types.EmbeddedResource(resource=types.BlobResourceContents() as resource) if (
            resource.mime_type or ""
        ).startswith("image/"):
            return _add_image(resource.blob, images)
        case types.EmbeddedResource():
            return _quoted(block.resource)
        case types.ResourceLink():
            return f"[a link to {block.name}: {block.uri}]"
    return f"[{block.type} content was left out]"


def _add_image(encoded: str, images: list[Picture]) -> str:
    if len(images) >= _IMAGE_LIMIT:
        return f"[an image was left out: the limit is {_IMAGE_LIMIT}]"
    try:
        images.append(fit_image(base64.b64decode(encoded)))
    except ValueError as error:
        return f"[an image was left out: {error}]"
    return f"[an image of {images[-1].width}x{images[-1].height}]"


def _is_media(contents: _Contents) -> bool:
    return (contents.mime_type or "").startswith(_MEDIA)


def _text_in(contents: _Contents) -> str:
    """Raises `NotText` or `ValueError`. Some servers send text as a blob."""
    if isinstance(contents, types.TextResourceContents):
        return contents.text
    data = base64.b64decode(contents.blob)
    if b"\0" in data and not (contents.mime_type or "").startswith("text/"):
        raise NotText("the resource is neither text nor media")
    return decode(data).text


def _quoted(contents: _Contents) -> str:
    if isinstance(contents, types.TextResourceContents) or not _is_media(contents):
        with suppress(NotText, ValueError):
            return f"[{contents.uri}]\n{_text_in(contents)}"
    return f"[{contents.uri} was left out: it is not text]"


def _is_told(structured: object, blocks: Sequence[types.ContentBlock]) -> bool:
    """Whether the blocks hold it already: as JSON, or as the values that it merely wraps."""
    texts = [block.text for block in blocks if isinstance(block, types.TextContent)]
    is_wrapper = isinstance(structured, dict) and len(structured) == 1
    if texts and isinstance(structured, dict) and list(structured) == ["result"]:
        return True  # The Python SDK's wrapper around a plain value.
    for text in texts:
        with suppress(msgspec.DecodeError, RecursionError):
            if msgspec.json.decode(text) == structured:
                return True
    told = {"\n".join(texts), *_values([block.model_dump(mode="json") for block in blocks])}
    wrapped = list(_values(structured))
    return is_wrapper and bool(wrapped) and all(each in told and each for each in wrapped)


def _values(value: object) -> Iterator[object]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _values(item)
    else:
        yield value
