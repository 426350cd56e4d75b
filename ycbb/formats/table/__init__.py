"""The table format."""
