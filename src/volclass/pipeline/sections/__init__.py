"""The report's sections, built from what the stages wrote."""
