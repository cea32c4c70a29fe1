"""One module for each rule of the workflow. Its `run` takes paths and settings, and writes files."""

import pkgutil

STEPS = [module.name for module in pkgutil.iter_modules(__path__) if module.name not in ("command", "common")]
