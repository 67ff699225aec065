"""`gym validate`: checking and pricing suites, with no agent and no key."""
