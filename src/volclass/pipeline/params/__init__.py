"""`params.yaml`, typed. Each part of the pipeline keeps its own section's model."""
