"""One file or folder for each way of reaching an agent. agents/registry.py lists them."""
