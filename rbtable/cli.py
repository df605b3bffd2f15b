"""The `rbtable` program, which gathers the commands of each subject."""

from rbcore.command import new_app
from rbtable.acquisition.cli import select
from rbtable.explanation.cli import explain
from rbtable.filtering.cli import filter as filter_command
from rbtable.reports.cli import datasheet, diff
from rbtable.representation.cli import audit
from rbtable.slicing.cli import slices
from rbtable.weighting.cli import weights

app = new_app("Audit, balance and enlarge a table; audit a filter; find where a model fails and why.")
for command in (audit, slices, weights, select, filter_command, explain, diff, datasheet):
    app.command()(command)
