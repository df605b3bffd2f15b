"""The finding on which share of simulated images does best on the other sets."""

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.wording import counted, percent
from rbvision.comparison.simulated_mixing import Mix


def check_mixing(builder: ReportBuilder, mix: Mix) -> None:
    builder.tables["shares"] = table = mix.scores
    real_only, best, (low, high) = table["accuracy"][0], table.iloc[mix.best], mix.gain.interval(lowest=-1)
    builder.metrics |= {"share": mix.share, "gain": mix.gain.value, "accuracy_real_only": real_only, "images": mix.size}
    summary = f"No share of simulated images does better than real ones alone ({percent(real_only)})."
    if mix.best:
        summary = (
            f"A mix with {percent(best['share'])} simulated images "
            f"{'raises' if mix.share else 'does not clearly raise'} the accuracy on the other sets: "
            f"{percent(best['accuracy'])}, against {percent(real_only)} with real ones alone. That is "
            f"{100 * mix.gain.value:+.1f} points (95% interval {100 * low:+.1f} to {100 * high:+.1f})."
        )
    advice = "Train on the mix that --output writes and selection.csv lists."
    action = advice if mix.share else "Keep to the real images."
    builder.findings.append(Finding("mixing", "info", summary, None, mix.gain.value, 0.0, (low, high), (), action))
    bars = [
        Bar(percent(row.share), row.accuracy, row.low, row.high, flagged=row.share == mix.share)
        for row in table.itertuples()
    ]
    blocks: list[Block] = [
        Text(
            f"At every share, a linear classifier learns from the embeddings of {counted(mix.size, 'image')}. Half "
            "of the other sets' images choose the share, and the other half give these figures, as a mean over sets "
            "and classes. Your own model may do best at another share."
        ),
        Bars("Accuracy on the other sets, by the share that is simulated", "accuracy", bars),
        table_preview("Shares", table, "shares", formats=dict.fromkeys(table, percent)),
    ]
    builder.sections.append(Section("Mixing", blocks, ("mixing",)))
