"""Submissions, standings and the Codabench bundle. Nothing here shows a reference box."""
