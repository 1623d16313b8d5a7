"""MLflow: logging, promotion and the served model."""
