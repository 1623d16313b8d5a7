"""Classify volcanic earthquakes and ash, and say how sure that is."""

from volclass.core.telemetry import switch_off_telemetry

__version__ = "0.3.0"

switch_off_telemetry()
