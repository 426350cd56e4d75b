"""Scores, comparisons and tables of methods, as a person is shown them."""
