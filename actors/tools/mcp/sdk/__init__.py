"""The SDK's side of the MCP client. It is imported in a thread when a server starts."""

import logging

# With no handler, Python would print the SDK's log over the screen.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
