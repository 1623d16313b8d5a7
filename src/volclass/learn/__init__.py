"""Splits, metrics and models, for any kind of item."""
