"""A scenario's mock tools, for an agent in this process or another."""
