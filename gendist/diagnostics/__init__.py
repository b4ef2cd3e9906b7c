"""Judgements of a fit: checks, effects, refits and comparisons. All of it is NumPy on top of the conditional law."""
