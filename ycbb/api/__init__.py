"""The public calls, a module for each user's job. docs/python.md shows them in use."""
