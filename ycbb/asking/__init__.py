"""Ask a model where each named object is."""
