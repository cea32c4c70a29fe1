"""One module for each rule of the workflow. Its `run` takes paths and settings, and writes files."""
