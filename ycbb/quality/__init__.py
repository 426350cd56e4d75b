"""Quality control of annotation work: arrays in, results out, no files."""
