"""The check `places`: which regions the images come from, how each is shown, and in which language it is described."""

import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.wording import counted, listed, percent, percent_range
from rbvision.context.context_features import ContextFeatures
from rbvision.context.findings.group_differences import GEOGRAPHY_CHECKS_THAT_WARN, GroupComparisons
from rbvision.context.geography import is_local, local_language_shares, region_shares
from rbvision.context.group_contrasts import MIN_COUNT
from rbvision.context.main_people import ImageGroups


def check_geography(context: ContextFeatures) -> None:
    builder, geography = context.builder, context.geography
    if geography.region.empty:
        builder.skip("places", "No photo has a position, and no column is called country, region or latitude.")
        return
    regions, weather = (
        ImageGroups("region", geography.region).within(context.deduplicated_images),
        context.outdoor_weather(),
    )
    tags, tagged = geography.tags, regions.within(geography.tags.index)
    if tags.empty:  # the objects stand in for tags
        tags, tagged = context.object_table.set_index("image")["category"], regions.within(context.annotated)
    # Regions do differ in what they hold and how they look, so those two comparisons never warn.
    describe, warn = GroupComparisons(context, "info"), GroupComparisons(context, "warn")
    outdoors = regions.within(weather.index)
    blocks: list[Block] = [
        Text(
            "A position counts for the country of the nearest town, and is kept nowhere. Weather is your column of "
            "that name, or else a model's zero-shot guess. A language is local if it is official in the country or a "
            "part of it; another language suggests a visitor, and does not prove one."
        ),
        _check_region_shares(builder, geography.region, len(context.features.images)),
        *describe.compare_rates("place_tags", "tag", tags, [tagged], "{feature} from {who}"),
        *describe.compare_appearance("place_appearance", "the look", context.image_vectors(), tags, [regions]),
        *warn.compare_rates("place_weather", "weather type", weather, [outdoors], "{who} with the weather “{feature}”"),
        *_check_languages(builder, regions.groups, geography.language, warn.alpha),
    ]
    checks = (*GEOGRAPHY_CHECKS_THAT_WARN, "place_counts", "place_tags", "place_appearance")
    builder.sections.append(Section("Places", blocks, checks))


def _check_region_shares(builder: ReportBuilder, region: pd.Series, images: int) -> Bars:
    builder.tables["place_counts"] = table = region_shares(region)
    builder.metrics |= {"regions": len(table), "images_with_region": len(region)}
    top = table.iloc[0]
    summary = (
        f"{len(region):,} of {counted(images, 'image')} have a place, in {counted(len(table), 'region')}. "
        f"{top['region']} has {percent(top['share'])} of them (95% interval {percent_range(top['low'], top['high'])})."
    )
    advice = f"Collect more images from outside {top['region']}, if a model will be used there."
    action = advice if top["low"] > 0.5 else None
    builder.findings.append(Finding("place_counts", "info", summary, observed=float(top["share"]), action=action))
    bars = [Bar(row.region, row.share, row.low, row.high) for row in table.head(14).itertuples()]
    return Bars("Images by region", "share of the images with a place", bars)


def _check_languages(builder: ReportBuilder, region: pd.Series, language: pd.Series, alpha: float) -> list[Block]:
    local = is_local(region, language)
    if len(unknown := region[region.index.isin(language.index) & ~region.index.isin(local.index)].unique()):
        builder.skip("place_languages", f"The official languages are not known for {listed(unknown, 10)}.")
    if (table := local_language_shares(region, local)).empty:
        reason = f"It needs {MIN_COUNT} images of one country with a language, or with tags or a caption that show it."
        builder.skip("place_languages", reason)
        return []
    builder.tables["place_languages"] = table
    builder.metrics["local_language_share"] = local.mean()
    if len(foreign := table[table["p_value"] < alpha]):
        top = foreign.iloc[0]
        summary = (
            f"{top['region']} is mostly described in foreign languages: {percent(top['share'])} of its "
            f"{counted(top['images'], 'image')} use a local one. The 95% interval is "
            f"{percent_range(top['low'], top['high'])}."
        )
        summary += f" Likewise {listed(foreign['region'].iloc[1:], 5)}." * (len(foreign) > 1)
        action = f"Collect more images by people who live in {listed(foreign['region'], 3)}."
        numbers = float(top["share"]), 0.5, (float(top["low"]), float(top["high"]))
        builder.findings.append(Finding("place_languages", "warn", summary, "language", *numbers, action=action))
    else:
        summary = "No country is clearly described mostly in foreign languages. "
        summary += f"Of all the descriptions, {percent(local.mean())} are in a local one."
        builder.findings.append(Finding("place_languages", "info", summary))
    formats = dict.fromkeys(("share", "low", "high"), percent)
    return [table_preview("Descriptions in a local language", table, "place_languages", 8, formats)]
