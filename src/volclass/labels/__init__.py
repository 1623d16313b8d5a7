"""Ratings, agreement between raters and soft labels."""
