"""Training a model (section 5), on one process or several."""
