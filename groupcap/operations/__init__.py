"""Looking after a workspace: diagnosis, backups, and the move to a lab's servers."""
