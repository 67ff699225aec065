"""The judge, and the one function that turns findings into a status."""
