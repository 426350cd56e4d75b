"""`ycbb review`: a page on which a person decides answers and corrects boxes."""
