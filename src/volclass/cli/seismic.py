"""`volclass seismic`."""

from volclass.cli.options import command_group

app = command_group("Earthquake catalogues and waveforms.")
