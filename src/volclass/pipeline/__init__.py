"""A project folder, its typed parameters and its DVC stages."""
