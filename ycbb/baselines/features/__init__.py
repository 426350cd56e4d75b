"""Proposals and their features: making, storing and serving them."""
