"""What every protocol shares: the interface, the registry, the wires, mocks and voice."""
