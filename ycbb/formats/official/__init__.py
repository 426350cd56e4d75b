"""The benchmark's own files: fetching them, and finding them again."""
