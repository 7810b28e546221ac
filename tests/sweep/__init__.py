"""Holds the rules against the real cuDNN. See docs/testing.md."""
