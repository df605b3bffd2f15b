"""Writes the data's images and the selected ones as one new folder, with the user's labels of both."""

from itertools import count
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from rbcore.io.atomic import atomic_path
from rbvision.acquisition.described_sets import DescribedSet
from rbvision.io.new_image_folder import folder_name, output_path, write_photo


def write_enlarged(data: DescribedSet, pool: DescribedSet, picked: np.ndarray, folder: Path, copy: bool) -> None:
    """The data's files keep their paths. A pick goes into its class's folder, if the data has classes."""
    taken, tables = {"metadata.csv"}, []
    has_classes = bool(data.features.images_with_labels["label"].notna().any())
    with atomic_path(folder) as scratch:
        for one, images in ((data, data.features.images.index), (pool, picked)):
            labels, names = one.features.images_with_labels["label"], []
            for image in images:
                path = PurePosixPath(output_path(one.features.photos[image], labels[image]))
                path = path if one is data else PurePosixPath(folder_name(labels[image]) * has_classes, path.name)
                options = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
                names.append(next(str(option) for option in options if str(option).lower() not in taken))
                taken.add(names[-1].lower())
                write_photo(one.features.photos[image], scratch / names[-1], copy)
            if one.attributes.labels is not None and not one.attributes.labels.has_boxes:
                tables.append(one.attributes.labels.by_image(one.features).loc[images].set_axis(names))
        if tables and len((labels_table := pd.concat(tables)).columns):
            labels_table.to_csv(scratch / "metadata.csv", index_label="file_name")
