"""The cvat format."""
