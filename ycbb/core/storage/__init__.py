"""Reading files within limits, and writing them so that nothing is ever lost."""
