"""Each path beside its alternative. `make bench` runs them all; see docs/performance.md."""

import volclass  # noqa: F401  Switches telemetry off before any library loads.
