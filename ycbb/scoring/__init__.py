"""Box accuracy and its analysis: arrays in, results out, no files."""
