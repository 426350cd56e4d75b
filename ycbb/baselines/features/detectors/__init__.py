"""Detectors. A new family is one module with a `Detector`, and a row in FAMILIES."""
