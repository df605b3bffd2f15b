"""The rbtext command."""

from rbcore import command
from rbtext.cli import corpus, vectors

app = command.new_app("Audit and rebalance a text corpus; measure and debias word embeddings.")
app.add_typer(corpus.commands)
app.add_typer(vectors.commands)
