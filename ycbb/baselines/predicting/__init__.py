"""From a model's scores to a submission."""
