"""The MCP client. Only the modules in `sdk` import the SDK, which takes a second to load."""
