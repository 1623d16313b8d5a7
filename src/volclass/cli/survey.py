"""`volclass survey`."""

from volclass.cli.options import command_group

app = command_group("The questionnaire and its answers.")
