"""Vision-language chat models: their families, their replies, and asking them."""
