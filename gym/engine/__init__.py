"""A whole run: its plan, scheduling, retries and storing. It never prints: it emits events."""
