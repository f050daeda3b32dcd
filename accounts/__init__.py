"""Users, tokens and sign-in links."""
