"""The input actor. Clients, in `troupe/clients`, read the keys and the lines."""
