"""A fit as one file of JSON and arrays. It holds no code and no rows, and reading it runs nothing."""

from gendist.storage.saving import load, save

__all__ = ["load", "save"]
