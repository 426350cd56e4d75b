"""What a careful reader should know about a score. Nothing here changes one."""
