"""The demo's synthetic language."""
