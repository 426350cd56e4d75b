"""Pieces for a user's own training loop."""
