"""`gym compare`: a stored run held to a baseline, with latency and cost side by side."""
