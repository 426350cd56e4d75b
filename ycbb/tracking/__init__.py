"""Follow an object through a clip from a few of its boxes."""
