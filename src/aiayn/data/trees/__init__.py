"""Constituency trees (section 6.3): reading them, and turning them into sequences."""
