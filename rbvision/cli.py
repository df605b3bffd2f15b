"""The rbvision command, which gathers the commands of each subject."""

from rbcore import command
from rbvision.acquisition import cli as acquisition
from rbvision.attribution import cli as attribution
from rbvision.comparison import cli as comparison
from rbvision.human_review import cli as human_review
from rbvision.inference import cli as inference
from rbvision.representation import cli as representation
from rbvision.resampling import cli as resampling
from rbvision.translation import cli as translation

app = command.new_app("Audit, compare and fix sets of images, and see what a model looks at.")
for subject in (representation, comparison, attribution, human_review, acquisition, resampling, translation, inference):
    app.add_typer(subject.commands)
