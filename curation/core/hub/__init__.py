"""Releases on the Hugging Face hub: one data set repository, with a tag for each version."""
