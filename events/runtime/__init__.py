"""What runs the events: routing, the engine and the bus."""
