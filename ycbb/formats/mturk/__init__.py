"""The mturk format."""
