"""Open files of any format as a Dataset, and write one in another format."""
