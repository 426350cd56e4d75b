"""Boxes drawn on real frames, as in the paper's Figure 4."""
