"""Cekura's test-suite file, version 1."""
