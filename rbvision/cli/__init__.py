"""The rbvision command."""

from rbcore import command
from rbvision.cli import audit, beyond

app = command.new_app("Audit and compare sets of images, and see what a model looks at.")
app.add_typer(audit.commands)
app.add_typer(beyond.commands)
