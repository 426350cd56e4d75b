"""Find, decode and sample frames."""
