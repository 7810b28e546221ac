"""Generates the API table in src/api/generated. See docs/architecture.md."""
