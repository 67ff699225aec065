"""Stand-ins for the vendors' services, and agents that speak their protocols."""
