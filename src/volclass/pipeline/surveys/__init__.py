"""A project's surveys, and the studies that they become."""
