"""What the user and a repository configure: settings, trust, servers, denied files, secrets."""
