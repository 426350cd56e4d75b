"""Sending a campaign to a running Label Studio, and fetching its answers."""
