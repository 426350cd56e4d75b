"""The yc2bb format."""
