"""Reads users' tables: there is a reader for each format, and code that chooses the columns with the text."""
