"""The report: turns result files into a web page, a README, tables and figures. It does not import torch."""
