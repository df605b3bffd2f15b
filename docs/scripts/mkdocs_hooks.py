"""MkDocs hooks that fill in the reference pages from the packages and their commands."""

import html
import re
from importlib import import_module
from pathlib import Path

import typer

SHARED_NAMES = ("Report", "Finding", "Skipped", "InputError")  # every package exports them


def on_page_markdown(markdown, page, config, **_):
    markdown = re.sub(r"<!-- names of (\w+) -->", lambda match: public_names(match[1]), markdown)
    markdown = re.sub(r"<!-- commands of (\w+) -->", lambda match: commands(match[1]), markdown)
    markdown = markdown.replace("<!-- shared names -->", "\n\n".join(f"::: rbtable.{name}" for name in SHARED_NAMES))
    return without_source_links(markdown, Path(page.file.abs_src_path).parent, Path(config.docs_dir))


def on_post_page(output, **_):
    """Take out the tooltips that give a type's private module path."""
    return re.sub(r' title="rb[^"]*"', "", output)


def public_names(package):
    """A mkdocstrings directive for each name that the package exports, functions first."""
    names = sorted(set(import_module(package).__all__) - set(SHARED_NAMES), key=str.swapcase)
    return "\n\n".join(f"::: {package}.{name}" for name in names)


def commands(program):
    """What `--help` says of each of a program's commands."""
    group = typer.main.get_command(import_module(f"{program}.cli").app)
    parts = [html.escape(group.help)]
    for name, command in group.commands.items():
        shown = [parameter for parameter in command.params if not parameter.hidden]
        usage = " ".join([program, name, *(spelling(one) for one in shown if one.required), "[OPTIONS]"])
        rows = [f"| `{spelling(one)}` | {cell(one.help or '')} | {default(one)} |" for one in shown]
        table = "\n".join(["| Argument | Meaning | Default |", "|---|---|---|", *rows])
        parts += [f"### {program} {name}", f"```text\n{usage}\n```", html.escape(command.help), table]
    return "\n\n".join(parts)


def spelling(parameter):
    if parameter.param_type_name == "argument":
        return parameter.metavar or parameter.name.upper() + "..." * (parameter.nargs != 1)
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {parameter.metavar or 'VALUE'}"


def default(parameter):
    if parameter.required:
        return "required"
    if isinstance(parameter.show_default, str):
        return cell(parameter.show_default)
    if isinstance(parameter.default, bool):
        return "on" if parameter.default else ""
    return "" if parameter.default is None else f"`{parameter.default}`"


def cell(text):
    return re.sub(r"([|*_])", r"\\\1", html.escape(text, quote=False))


def without_source_links(markdown, folder, docs):
    """The site holds no file from outside the docs, so a link to one keeps only its text."""

    def link(match):
        return match[0] if (folder / match[2]).resolve().is_relative_to(docs.resolve()) else match[1]

    return re.sub(r"\[([^]]+)\]\((\.\./[^)]+)\)", link, markdown)
