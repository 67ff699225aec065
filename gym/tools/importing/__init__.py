"""Conversations that happened elsewhere, stored as a run. One reader per format."""
