"""What the commands other than `gym run`, `gym judge` and `gym merge` do."""
