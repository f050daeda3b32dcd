"""Every change of state in curation, as plain functions. Pages, commands and jobs call these."""
