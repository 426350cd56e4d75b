"""All that an annotation tool needs for a campaign, in one folder."""
