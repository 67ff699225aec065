"""Every request to a model goes through here. The libraries are imported when the first model is opened."""
