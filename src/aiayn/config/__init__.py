"""Settings, the catalogue of corpora, and loading them. Everything is typed and frozen, and nothing imports torch."""
