"""Running a campaign: its tasks and bundles, the decisions on its answers, and its pages."""
