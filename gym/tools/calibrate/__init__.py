"""`gym calibrate`: scoring a judge against a person's labels."""
