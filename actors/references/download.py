"""Downloads the image that a URL names."""

from collections.abc import Callable

from actors.references.limits import Missed, check_size
from actors.world.http.client import fetch
from actors.world.http.connections import WebError
from actors.world.http.messages import Request, Response, TooLarge, prepare
from events.media import ATTACHMENT_LIMIT_BYTES, is_image, media_type_of
from events.settings import Permission
from store.config.secrets import without_credentials


def label_of(url: str) -> str:
    """A user, a password, a query and a fragment can each be a credential."""
    return without_credentials(url.partition("#")[0])


async def download_image(
    url: str, permission: Permission, progress: Callable[[int], None]
) -> bytes:
    """`progress` takes the bytes so far."""
    typed_is_private = False

    async def admit(step: Request, private: bool) -> None:
        nonlocal typed_is_private
        if step is typed:
            typed_is_private = private
        is_users_choice = typed_is_private and step.origin == typed.origin
        if private and not is_users_choice and permission != "full-access":
            raise Missed(f"it redirects to a private address, {label_of(step.shown)}")

    try:
        typed = await prepare(url, headers={"accept": "image/*"})
        return (await fetch(typed, admit, progress, _check_head)).body
    except WebError as error:
        if isinstance(error, TooLarge):
            check_size(f"@{label_of(url)}", error.size_bytes, ATTACHMENT_LIMIT_BYTES)
        raise Missed(error) from error


def _check_head(head: Response) -> None:
    if not head.is_success:
        raise Missed(f"the server answered {head.status}")
    if not (is_image(head.media_type) or is_image(media_type_of(head.request.url.path))):
        raise Missed("it is not an image")
