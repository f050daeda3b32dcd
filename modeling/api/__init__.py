"""REST routes. Each is a thin caller of the services."""
