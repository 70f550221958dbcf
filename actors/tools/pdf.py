"""The text of a PDF."""

import io
import logging

import trio

from actors.tools.base import ToolError


class PdfReader:
    """Keeps the latest text, since each page of a result would otherwise extract it all again."""

    def __init__(self) -> None:
        self._latest = b"", ""

    def text_of(self, data: bytes, name: str) -> str:
        latest = self._latest
        if latest[0] != data:
            self._latest = latest = data, _extract(data, name)
        return latest[1]


def _extract(data: bytes, name: str) -> str:
    import pypdf

    # Its warnings about flaws that it got past would be printed over the screen.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    pages: list[str] = []
    try:
        for page in pypdf.PdfReader(io.BytesIO(data)).pages:
            trio.from_thread.check_cancelled()
            pages.append(page.extract_text().strip())
    except pypdf.errors.FileNotDecryptedError as error:
        raise ToolError(f"{name} needs a password. Ask the user for an unlocked copy.") from error
    except Exception as error:  # A damaged file can raise nearly anything.
        raise ToolError(f"{name} cannot be read as a PDF: {error}.") from error
    if not any(pages):
        raise ToolError(
            f"{name} has no text, so it may be a scan. Turn its pages into images, with a"
            " program such as pdftoppm, and read those."
        )
    return "".join(
        f"[Page {number} of {len(pages)}]\n{text or '[No text]'}\n"
        for number, text in enumerate(pages, 1)
    )
