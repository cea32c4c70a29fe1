"""Implements `aiayn init`, which turns a user's files into a corpus and a config."""
