"""The pages. Each is a thin caller of the services."""
