"""llama.cpp's server and its settings. Imported by the child process only."""

import threading
from collections.abc import Callable

import xllamacpp  # type: ignore[import-untyped]

from actors.llm.local.messages import Listening, Serve

# These are defaults; a request may set its own. Small models stray from the tool-call format
# when they sample freely, and can repeat themselves until the window is full.
SMALL_TEMPERATURE = 0.1
SMALL_MAX_ANSWER_TOKENS = 1024
MAX_ANSWER_TOKENS = 8192

PROMPT_CACHE_MIB = 1024
_LOG_ERRORS_ONLY = 1


def serve_forever(job: Serve, announce: Callable[[Listening], None]) -> None:
    params = xllamacpp.CommonParams()
    params.model.path = job.path
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [job.api_key]
    params.ui = False
    params.endpoint_slots = False
    params.verbosity = _LOG_ERRORS_ONLY
    params.n_ctx = job.window_tokens
    params.n_parallel = 1  # A prompt waits for the warm-up, and so finds its work in the cache.
    params.cache_ram_mib = PROMPT_CACHE_MIB
    params.use_jinja = True
    params.chat_template = job.chat_template
    params.n_predict = SMALL_MAX_ANSWER_TOKENS if job.small else MAX_ANSWER_TOKENS
    if job.small:
        params.sampling.temp = SMALL_TEMPERATURE
        params.enable_reasoning = 0  # Thinking would use up the answer's bound.
        params.default_template_kwargs = {"enable_thinking": "false"}
    server = xllamacpp.Server(params)
    announce(Listening(server.listening_address))
    threading.Event().wait()
