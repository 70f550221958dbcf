"""The working folder's history, in a git directory of troupe's own that its sessions share."""
