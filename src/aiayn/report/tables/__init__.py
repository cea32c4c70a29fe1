"""The report's tables. Each is a query of the results. docs/reference.md explains the columns of their CSV files."""
