"""Pages, templates, styles and scripts, for researchers and workers."""
