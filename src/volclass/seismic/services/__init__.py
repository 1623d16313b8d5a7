"""FDSN web services."""
