"""Collections, videos, features, groups, captions, scores, review and releases."""
