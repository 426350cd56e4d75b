"""The tables and pages of an annotation campaign."""
