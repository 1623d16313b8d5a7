"""One function per command: `volclass labels soft` is `volclass.api.labels.soft`."""
