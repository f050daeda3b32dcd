"""Break a lab while it works, and compare what it ends with to an unbroken run."""
