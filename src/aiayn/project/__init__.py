"""`aiayn init`: from a user's files to a corpus and a config."""
