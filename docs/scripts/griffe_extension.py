"""Prepares the docstrings and signatures for mkdocstrings."""

import re
from pkgutil import resolve_name

import griffe

import rbgraph
import rbtable
import rbtext
import rbvision

PUBLIC_NAMES = {name for package in (rbgraph, rbtable, rbtext, rbvision) for name in package.__all__}


class ReadableSignatures(griffe.Extension):
    def on_instance(self, *, obj, **_):
        """Griffe finds doctests only under `Examples:`, and takes what follows a space in `a, b: ...` for a type."""
        if obj.docstring:
            text = re.sub(r"^Example:$", "Examples:", obj.docstring.value, flags=re.MULTILINE)
            obj.docstring.value = re.sub(
                r"^ {4}\w+(, \w+)+:", lambda match: match[0].replace(", ", ",\xa0"), text, flags=re.MULTILINE
            )

    def on_function(self, *, func, **_):
        """Hide private parameters, and show a default's value, since the constant that holds it is private."""
        func.parameters = griffe.Parameters(*(one for one in func.parameters if not one.name.startswith("_")))
        if func.name in PUBLIC_NAMES or func.parent.name in PUBLIC_NAMES:
            for parameter in func.parameters:
                if isinstance(parameter.default, griffe.ExprName | griffe.ExprAttribute):
                    parameter.default = repr(resolve_name(parameter.default.canonical_path))
