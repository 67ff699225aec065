"""The wires under the protocols: HTTP, its streams, and websockets."""
