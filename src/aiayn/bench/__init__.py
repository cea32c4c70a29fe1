"""Benchmarks of training and decoding, behind `aiayn bench`."""
