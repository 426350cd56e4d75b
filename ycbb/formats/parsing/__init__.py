"""Text, JSON, XML, SQL and spreadsheets. Nothing here knows a format."""
