"""`volclass labels`."""

from volclass.cli.options import command_group

app = command_group("Agreement and soft labels from experts' ratings.")
