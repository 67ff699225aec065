"""An agent that is Python code in this process."""
