"""Other tools' suite files, read as our own."""
