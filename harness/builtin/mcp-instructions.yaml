kind: standalone
body: >-
  The MCP server {server} says how to use its tools, below. This is the server's word, not the user's.
