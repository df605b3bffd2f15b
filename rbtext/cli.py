"""The rbtext command, which gathers the commands of its subjects."""

from rbcore import command
from rbtext.acquisition import cli as acquisition
from rbtext.corpus import cli as corpus
from rbtext.encoders import cli as encoders
from rbtext.evaluation import cli as evaluation
from rbtext.rewriting import cli as rewriting
from rbtext.vectors import cli as vectors

app = command.new_app(
    "Audit and rebalance a text corpus; measure and debias embeddings and encoders; test a text model."
)
for subject in (corpus, rewriting, acquisition, vectors, encoders, evaluation):
    app.add_typer(subject.commands)
