"""Tests that need no model. Each kind is whole in one class: how it is written, run and weakened."""
