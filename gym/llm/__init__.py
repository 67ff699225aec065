"""The only door to models. Model libraries are imported when the first model is opened, never before."""
