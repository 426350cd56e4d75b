"""The vatic format."""
