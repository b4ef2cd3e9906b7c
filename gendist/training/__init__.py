"""Losses, the training loop, and the rows that feed it."""
