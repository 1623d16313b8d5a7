"""A data set's items as pictures, windows and frames."""
