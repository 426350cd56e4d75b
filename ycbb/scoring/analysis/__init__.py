"""What can be told from a score's outcomes, beyond the score."""
