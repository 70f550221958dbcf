"""All of troupe's outgoing HTTP: connections, address checks and a guarded client."""
