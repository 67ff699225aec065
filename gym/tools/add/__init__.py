"""`gym add`: writing new scenarios into a suite."""
