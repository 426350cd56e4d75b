"""What goes out to workers: batches, clips, instructions and each tool's files."""
