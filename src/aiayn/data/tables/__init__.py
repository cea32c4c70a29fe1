"""Users' files that have columns: a reader for each format, and the choice of the columns with the text."""
