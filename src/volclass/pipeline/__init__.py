"""The DVC pipeline: its params, the records that pass between stages, and the stages."""
