"""The results table, which the leaderboard and `groupcap experiment` both show."""
