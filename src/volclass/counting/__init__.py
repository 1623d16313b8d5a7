"""Counting ash in the browser: the stored count, its estimate, and the pages."""
