"""Suites and conversations as pytest tests."""
