"""`gym audit`: testing a suite against agents that should fail all of it."""
