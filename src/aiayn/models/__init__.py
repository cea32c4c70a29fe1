"""The architectures (section 3), the interface that they share, and models on disk."""
