"""The wires under the protocols: addresses, HTTP and its streams, websockets, and how each can fail."""
