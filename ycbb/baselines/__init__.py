"""Feature stores, models and training. Only modules here import torch, and not all of them."""
