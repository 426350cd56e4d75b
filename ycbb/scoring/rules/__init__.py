"""The parts of a protocol: which boxes count, how they pair, what a hit is, and the mean."""
