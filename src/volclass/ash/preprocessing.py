"""The versions of how a picture becomes pixels, a mask and features.

A model names the version that it was trained with, and is always given that one.
"""

VERSION = 1
"""What new models are trained with."""
