"""From several workers' answers to one reference."""
