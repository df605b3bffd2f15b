"""Where photos were taken. Positions are turned into countries, and go no further."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import pandas as pd
from PIL import ExifTags

from rbcore.errors import InputError
from rbcore.files.table import Table
from rbcore.names import column_key
from rbvision.files.decode import UnreadableImageError, open_image
from rbvision.files.photo import Photo, PhotoFile

_AXES = (r"(.*_|gps|geo)?lat(itude)?(_.*)?", r"(.*_|gps|geo)?(lon|lng|longitude)(_.*)?|(gps_?)?long")
_WHOLE = r"gps(_?(position|coordinates|coords|location))?|coordinates|coords|lat_?l(on|ong|ng)|geo_?(hash|point)"
_PAIR = r"^[(\[]?\s*([-+]?\d{1,2}\.\d{3,})\s*[,; ]\s*([-+]?\d{1,3}\.\d{3,})\s*[)\]]?$"
_NOWHERE = (math.nan, math.nan)


def position_columns(table: Table) -> tuple[pd.DataFrame, list[str]]:
    """Each row's latitude and longitude, or NaN; and every column that holds some part of a position."""
    keys = pd.Series(table.frame.columns.map(column_key), table.frame.columns, dtype="str")
    axes = [list(keys.index[keys.str.fullmatch(pattern)]) for pattern in _AXES]
    columns = [*(axes[0] + axes[1] if all(axes) else []), *keys.index[keys.str.fullmatch(_WHOLE)]]
    positions = pd.DataFrame(math.nan, table.frame.index, range(2))
    if all(axes):
        positions = pd.DataFrame({axis: table.numbers(table.frame[names[0]]) for axis, names in enumerate(axes)})
    for name, cells in table.frame.items():
        text = cells.dropna().astype("str").str.strip()
        if len(text) and text.head(200).str.extract(_PAIR)[0].notna().mean() > 0.5:
            columns.append(name)
            positions = positions.fillna(text.str.extract(_PAIR).astype(float))
    if (wrong := (positions.abs() > [90, 180]).any(axis=1)).any():
        raise InputError(
            f"Line {wrong.idxmax()} of {table.name} has a position that is not on Earth.",
            "Give the latitude (up to 90) and the longitude (up to 180) in degrees.",
        )
    return positions, list(dict.fromkeys(columns))


def exif_positions(photos: Sequence[Photo]) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):  # about odd tags of photos that read well
        return pd.DataFrame(map(_exif_position, photos), columns=range(2), dtype=float)


def _exif_position(photo: Photo) -> tuple[float, float]:
    if not isinstance(photo, PhotoFile):
        return _NOWHERE
    try:
        with open_image(photo.path) as image:
            tags = image.getexif().get_ifd(ExifTags.IFD.GPSInfo)
        names = ExifTags.GPS
        latitude = _degrees(tags[names.GPSLatitude], tags.get(names.GPSLatitudeRef))
        longitude = _degrees(tags[names.GPSLongitude], tags.get(names.GPSLongitudeRef))
    except (UnreadableImageError, KeyError, TypeError, ValueError, OSError, SyntaxError, ZeroDivisionError):
        return _NOWHERE  # most photos have none, and a broken tag is as good as none
    return (latitude, longitude) if abs(latitude) <= 90 and abs(longitude) <= 180 else _NOWHERE


def _degrees(parts: Any, side: object) -> float:
    value = sum(float(part) / 60**place for place, part in enumerate(parts if isinstance(parts, tuple) else [parts]))
    return -value if str(side).strip("b'\x00 ").upper()[:1] in ("S", "W") else value
