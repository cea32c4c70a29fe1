"""How results look on a page: tables, figures and templates."""
