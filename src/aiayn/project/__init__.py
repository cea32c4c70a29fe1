"""A user's project: `aiayn init` creates it, and `aiayn record` versions its results."""
