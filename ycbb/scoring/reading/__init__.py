"""From predictions as a model writes them to one box for each object and frame."""
