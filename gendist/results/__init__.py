"""A fit's state, and the questions that it answers."""
