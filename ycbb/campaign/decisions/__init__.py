"""What a person decided, and the check that they decided on."""
