"""Checks against the real annotation tools, which are too heavy for CI. See `make round-trip`."""
