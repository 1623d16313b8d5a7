"""Looking after a project: making, updating and sharing it, and running it on a schedule."""
