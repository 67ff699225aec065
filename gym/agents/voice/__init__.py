"""Making an ordinary connection of an audio line."""
