"""A refused workspace query is an error only for a program that then gives up."""
