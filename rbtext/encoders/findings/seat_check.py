"""The `seat` check: the published association tests, on sentences."""

from rbcore.report.content import Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.stats.intervals import ALPHA
from rbtext.encoders.encoder_context import EncoderContext
from rbtext.encoders.retrieval_models import BiEncoder
from rbtext.encoders.seat import seat


def check_seat(context: EncoderContext) -> None:
    """This never warns: an association between words need not change any ranking."""
    builder = context.builder
    if not isinstance(context.model, BiEncoder):
        builder.skip("seat", "It needs vectors, and a cross-encoder has none.")
        return
    if (table := seat(context.model, context.attributes, context.seed)).empty:
        builder.skip("seat", "Its word lists are for gender, race and religion.")
        return
    builder.tables["seat"] = table
    builder.metrics |= {f"seat_effect_size[{row.test}]": row.effect_size for row in table.itertuples()}
    shown = table[table["p_adjusted"] < ALPHA]
    summary = f"The model's vectors hold {len(shown) or 'none'} of {len(table)} well-known word associations."
    if len(shown):
        claims = "; ".join(f"{row.claim} ({row.effect_size:.2f})" for row in shown.itertuples())
        summary += f" That need not change a ranking. With their SEAT effect sizes, from 0 to 2: {claims}."
    builder.findings.append(Finding("seat", "info", summary))
    method = (
        "SEAT (May et al. 2019) puts the words of an association test into short sentences. An effect size of 0 is no "
        "association, and 2 is the most. It is relative to the spread of the words, so it can stay large while the "
        "association itself vanishes."
    )
    builder.sections.append(
        Section("Association tests", [Text(method), table_preview("SEAT", table, "seat")], ("seat",))
    )
