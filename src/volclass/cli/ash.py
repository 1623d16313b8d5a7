"""`volclass ash`."""

from volclass.cli.options import command_group

app = command_group("Images of ash particles.")
