"""What a benchmark shows the world: its splits, its files and card, and what changed in it."""
