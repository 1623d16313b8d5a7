"""The questionnaire: batches, the answer store and the web app."""
