"""The numbers behind the dataset figures."""
