"""What chat models reply, and the boxes in it."""
