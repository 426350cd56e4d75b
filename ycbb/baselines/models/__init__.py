"""The networks, their settings, and the batches that they learn from."""
