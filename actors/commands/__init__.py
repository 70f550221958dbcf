"""The actors that only answer slash commands."""
