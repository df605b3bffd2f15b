"""Finds each image's region, tags and language, from the user's columns or from its GPS position."""

import functools
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rbcore.lexicons.languages import identify_language
from rbcore.names import column_key, find_column, group_key, normalize_text
from rbcore.stats.hypothesis_tests import binomial_at_most, holm
from rbcore.stats.intervals import share_interval
from rbvision.context.group_contrasts import MIN_COUNT
from rbvision.inference.image_features import ImageFeatures
from rbvision.io.gps_positions import exif_positions
from rbvision.io.metadata_table import MetadataTable

COUNTRY = "country"
_COLUMN_NAMES = {
    "region": (COUNTRY, "country_code", "region", "continent"),
    "tags": ("tags", "tag", "keywords", "user_tags"),
    "caption": ("caption", "description", "title"),
    "language": ("language", "lang"),
    "weather": ("weather",),
}
_COUNTRY_ALIASES = {
    "uk": "GB",
    "united states of america": "US",
    "turkey": "TR",
    "czech republic": "CZ",
    "england": "GB",
    "russian federation": "RU",
    "viet nam": "VN",
    "ivory coast": "CI",
}
_MIN_WORDS = 3


@dataclass
class Geography:
    """What is known of where the images were taken. Each Series is indexed by image, and has no missing values.

    Attributes:
        gps_countries: The countries that come from positions.
        columns: The user's columns that these came from.
    """

    region: pd.Series
    gps_countries: pd.Series
    tags: pd.Series
    weather: pd.Series
    language: pd.Series
    columns: dict[str, str]


def find_geography(features: ImageFeatures, metadata: MetadataTable | None) -> Geography:
    positions, cells, columns = exif_positions(features.photos), {}, {}
    if metadata is not None:
        image, frame = features.images_of(metadata.photo_indices), metadata.table.frame
        positions = metadata.positions.loc[image.index].groupby(image).first().combine_first(positions)
        columns = {kind: name for kind, names in _COLUMN_NAMES.items() if (name := find_column(frame, *names))}
        cells = {kind: frame[name][image.index].groupby(image).first() for kind, name in columns.items()}
    region, tags, caption, language, weather = (
        cells.get(kind, pd.Series()).dropna().astype("str").map(normalize_text).astype("str") for kind in _COLUMN_NAMES
    )
    if column_key(columns.get("region", COUNTRY)).startswith(COUNTRY):  # as a region, CA may be California
        located = _countries(positions.dropna().drop(region.index, errors="ignore"))
        region = region.map(lambda name: country_name(name) or name).astype("str").combine_first(located)
    else:
        located = region[:0]
    if language.empty:
        language = caption.combine_first(tags).map(_detect_language).dropna()
    else:
        language = language.map(_language_code).dropna()
    separator = "[,;|]" if tags.str.contains("[,;|]").any() else r"\s+"
    each_tag = tags.map(lambda cell: [group_key(tag).strip("#[]'\" ") for tag in re.split(separator, cell)]).explode()
    region, weather = _commonest_spelling(region), _commonest_spelling(weather)
    return Geography(region, located, each_tag[each_tag != ""], weather, language, columns)


def country_name(name: str) -> str | None:
    from babel import Locale

    return Locale("en").territories.get(_country_codes().get(_country_key(name)))


def is_local(region: pd.Series, language: pd.Series) -> pd.Series:
    """For the images of a known country, whether their language is official in it or in a part of it (CLDR)."""
    from babel.languages import get_official_languages

    names = region[region.str.len() > 3]  # a code that is left was not from a column of countries
    rows = pd.DataFrame({"code": names.map(_country_key).map(_country_codes()), "language": language}).dropna()
    official = {
        code: {_language_code(name) for name in get_official_languages(code, regional=True, de_facto=True)}
        for code in rows["code"].unique()
    }
    rows = rows[rows["code"].map(official).map(bool).astype(bool)]
    return pd.Series([row.language in official[row.code] for row in rows.itertuples()], rows.index, dtype=bool)


def region_shares(region: pd.Series) -> pd.DataFrame:
    table = region.value_counts().rename_axis("region").reset_index(name="images")
    low, high = share_interval(table["images"], len(region))
    return table.assign(share=table["images"] / len(region), low=low, high=high)


def local_language_shares(region: pd.Series, local: pd.Series) -> pd.DataFrame:
    """Each region's share of images in a local language, tested for being under a half; the lowest first."""
    table = local.groupby(region).agg(local="sum", images="size").rename_axis("region").reset_index()
    if (table := table[table["images"] >= MIN_COUNT]).empty:
        return table
    low, high = share_interval(table["local"], table["images"])
    p_values = holm(np.atleast_1d(binomial_at_most(table["local"], table["images"], 0.5)))
    table = table.assign(share=table["local"] / table["images"], low=low, high=high, p_value=p_values)
    return table.sort_values("high", kind="stable", ignore_index=True)


def _countries(positions: pd.DataFrame) -> pd.Series:
    positions = positions[(positions != 0).any(axis=1)]  # cameras write 0, 0 when they have no fix
    if positions.empty:
        return pd.Series(dtype="str")
    import reverse_geocode

    towns = reverse_geocode.search(np.asarray(positions).tolist())
    return pd.Series([country_name(town["country_code"]) or town["country"] for town in towns], positions.index, "str")


def _commonest_spelling(cells: pd.Series) -> pd.Series:
    return cells.groupby(cells.map(group_key)).transform(lambda spellings: spellings.value_counts().idxmax())


def _country_key(name: str) -> str:
    return re.sub(r" \(.*\)| sar china$|^the ", "", group_key(name).replace("&", "and"))


@functools.cache
def _country_codes() -> dict[str, str]:
    from babel import Locale
    from babel.core import get_global

    names = {code: name for code, name in Locale("en").territories.items() if code.isalpha()}
    aliases = {alias: codes[0] for alias, codes in get_global("territory_aliases").items() if alias.isalpha()}
    spellings = {**aliases, **{code: code for code in names}, **{name: code for code, name in names.items()}}
    return {_country_key(spelling): code for spelling, code in spellings.items()} | _COUNTRY_ALIASES


@functools.cache
def _language_code(name: str) -> str | None:
    from babel import Locale
    from babel.core import get_global

    languages = Locale("en").languages
    code = {group_key(full): code for code, full in languages.items()}.get(group_key(name), group_key(name))
    code = {"mandarin": "zh", "farsi": "fa"}.get(code, code)
    code = re.split("[-_]", get_global("language_aliases").get(code, code))[0]
    return {"nb": "no", "nn": "no", "fil": "tl"}.get(code, code) if code in languages else None


def _detect_language(text: str) -> str | None:
    if len(re.findall(r"\w+" if text.isascii() else r"\w\w?", text)) < _MIN_WORDS:
        return None
    return _language_code(code) if (code := identify_language(text)) else None
