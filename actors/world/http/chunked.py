"""Makes h11 return all the HTTP chunks of one read as a single piece of data.

A model server sends a chunk for each token. Taking each one through h11's state machine and the
layers above it costs more than parsing and showing the answer. h11 has no setting for this, so
its reader is extended here. That uses private names, so `connections` checks h11's version first.
"""

import re

import h11
from h11._readers import READERS, ChunkedReader
from h11._receivebuffer import ReceiveBuffer

# The end of one chunk and the size of the next. The last chunk, a chunk with an extension and
# anything malformed do not match, and are left to h11.
_BOUNDARY = re.compile(rb"\r\n([1-9a-fA-F][0-9a-fA-F]{0,7})\r\n")


class _JoiningReader(ChunkedReader):
    def __call__(self, buffer: ReceiveBuffer) -> h11.Data | h11.EndOfMessage | None:
        event = super().__call__(buffer)
        if not (isinstance(event, h11.Data) and event.chunk_end):
            return event
        waiting, parts, taken = bytes(buffer), [event.data], 0
        while boundary := _BOUNDARY.match(waiting, taken):
            start = boundary.end()
            end = start + int(boundary[1], 16)
            if end > len(waiting):
                break
            parts.append(waiting[start:end])
            taken = end
        # This stops at the end of a chunk's data, which is where h11 believes that it is.
        buffer.maybe_extract_at_most(taken)
        return h11.Data(b"".join(parts), event.chunk_start, chunk_end=True)


def join_chunks() -> None:
    readers = READERS[h11.SEND_BODY]
    assert isinstance(readers, dict)
    readers["chunked"] = _JoiningReader
