"""OpenAI's Responses protocol. The server stores nothing, so each request holds all the history."""
