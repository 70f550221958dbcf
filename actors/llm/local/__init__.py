"""The embedded `local` provider: get a model file, then serve it on loopback.

The `local` extra's libraries are imported only by child processes, so this package is light to
import, and a download or a crash in llama.cpp can be ended without harm to the session.
"""

from actors.llm.local.child import serve
from actors.llm.local.model import Endpoint, LocalModel, LocalModelError
from actors.llm.local.shelf import obtain

__all__ = ["Endpoint", "LocalModel", "LocalModelError", "obtain", "serve"]
