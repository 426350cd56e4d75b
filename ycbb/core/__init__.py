"""The Dataset, and what every other layer shares."""
