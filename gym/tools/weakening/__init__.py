"""`gym validate --against`: whether a change weakens a suite."""
