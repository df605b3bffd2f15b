"""The rbtext command."""

from rbcore import command
from rbtext.cli import corpus, models, vectors

app = command.new_app("Audit and rebalance a text corpus; measure and debias word embeddings; test a text model.")
app.add_typer(corpus.commands)
app.add_typer(vectors.commands)
app.add_typer(models.commands)
