"""Making, running, sharing and updating a project."""
