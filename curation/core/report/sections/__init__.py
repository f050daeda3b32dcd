"""A report's sections, a file each. Each yields tables, figures and what it had to leave out."""
