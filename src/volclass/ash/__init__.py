"""Particle images, their features, segmentation and componentry."""
