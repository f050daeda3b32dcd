"""What workers are told, free of Django."""
