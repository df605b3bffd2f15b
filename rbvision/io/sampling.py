"""Draws a random sample of a set's photos from their names alone."""

import hashlib
import heapq
from collections.abc import Sequence

from rbvision.io.image_decoding import has_image_extension
from rbvision.io.photo import Photo
from rbvision.io.shards.shard_photos import is_shard


def image_indices(photos: Sequence[Photo], at_least: int) -> Sequence[int]:
    """The photos that are named as images, if they are more than `at_least`. Otherwise, as for a table's rows, all."""
    named = [index for index, photo in enumerate(photos) if has_image_extension(photo.name)]
    return named if len(named) > at_least else range(len(photos))


def sample_indices(photos: Sequence[Photo], candidates: Sequence[int], size: int, seed: int) -> list[int]:
    """The `size` candidates with the lowest hash of their name, in order, and every shard that could not be read.

    So a larger sample holds a smaller one, and adding files to a set changes little of its sample.
    """

    def rank(index: int) -> bytes:
        return hashlib.blake2b(f"{seed}/{photos[index].name}".encode(errors="replace"), digest_size=8).digest()

    broken_shards = (index for index, photo in enumerate(photos) if is_shard(photo.name))
    return sorted({*heapq.nsmallest(size, candidates, rank), *broken_shards})
