"""Reports that GitHub shows: workflow commands and Markdown."""
