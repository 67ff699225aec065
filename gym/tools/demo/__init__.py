"""`gym demo`: a small booking agent and its faulty twin."""
