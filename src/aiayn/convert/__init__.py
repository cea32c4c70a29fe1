"""Converters from a stored model to other programs' formats."""
