"""Layercode: a backend's webhook, or a hosted agent."""
