"""An editor as a client, over version 1 of the Agent Client Protocol."""
