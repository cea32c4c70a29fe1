"""The report: result files in; a page, a README, tables and figures out. It imports no torch."""
