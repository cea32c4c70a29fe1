"""The report's tables. Each is a query of the results. docs/report.md explains the columns of their CSV files."""
