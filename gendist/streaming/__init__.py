"""Fitting a Dask table. A random sample of it is held in memory, and the rest reaches training in shuffled blocks."""
