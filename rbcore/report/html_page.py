"""Renders a report as one HTML page."""

import base64
from importlib.metadata import version

import jinja2
from markupsafe import Markup

from rbcore.report.bar_layout import bar_layout
from rbcore.report.content import OVERVIEW, Bars, Block, Chart, Gallery, Matrix, ReportData, Rows, Text
from rbcore.report.first_screen import first_screen
from rbcore.report.guide import guide_entry
from rbcore.report.table_layout import table_layout
from rbcore.wording import counted, split_first_sentence, truncate

_OPEN_FINDINGS = 3  # the others show their first sentence alone
_MAX_FINDINGS = 100  # of problems, and of notes
_MAX_SECTION_BYTES = 4_000_000
_MAX_TEXT_LENGTH = 1500

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("rbcore.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: truncate(value, _MAX_TEXT_LENGTH) if type(value) is str else value,
)
_TEMPLATES.globals.update(counted=counted, guide_entry=guide_entry, split_first_sentence=split_first_sentence)


def render_page(report: ReportData) -> str:
    sections, bytes_left = [], _MAX_SECTION_BYTES
    detailed = [section for section in report._sections if OVERVIEW not in section.checks]
    for section in detailed:
        blocks = []
        for block in section.blocks:
            markup = _render_block(block) if bytes_left > 0 else Markup()
            bytes_left -= len(markup.encode(errors="replace"))
            if bytes_left <= 0:
                blocks.append(_render_block(Text("More is left out to keep this page small; the CSV files have it.")))
                break
            blocks.append(markup)
        sections.append((section.title, blocks))
    anchors = {
        check: f"section-{number}"
        for number, section in reversed(list(enumerate(detailed, 1)))
        for check in section.checks
    }
    screen = first_screen(report)
    return _TEMPLATES.get_template("report.html").render(
        report=report,
        screen=screen,
        grids=[picture for picture in screen.pictures if isinstance(picture, Matrix)],
        charts=[(picture, _render_block(picture)) for picture in screen.pictures if isinstance(picture, Bars)],
        open_problems=_OPEN_FINDINGS,
        open_notes=max(0, _OPEN_FINDINGS - len(screen.problems)),
        max_findings=_MAX_FINDINGS,
        sections=sections,
        anchors=anchors,
        version=version("repbias"),
    )


def _render_block(block: Block) -> Markup:
    svg = None
    if isinstance(block, Bars):
        svg = Markup(_TEMPLATES.get_template("bars.svg").render(bar_layout(block)))
    elif isinstance(block, Chart):
        from rbcore.report.matplotlib_charts import render_svg

        svg = Markup(render_svg(block))  # matplotlib escapes the text that it puts in an SVG
    pictures = block.pictures if isinstance(block, Gallery) else []
    html = _TEMPLATES.get_template("block.html").render(
        block=block,
        kind=type(block).__struct_config__.tag,
        svg=svg,
        columns=table_layout(block) if isinstance(block, Rows) else [],
        pictures=[(picture.caption, Markup(base64.b64encode(picture.jpeg).decode())) for picture in pictures],
    )
    return Markup(html)
