"""Instructions, campaigns and assignments."""
