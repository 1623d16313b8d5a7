"""A model folder joined to its preprocessing: files in, probabilities out."""
