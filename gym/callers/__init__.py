"""Who speaks for the user."""
