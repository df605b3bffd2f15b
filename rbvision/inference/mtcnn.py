"""Face detection by the cascade of MTCNN (Zhang et al. 2016), on several photos at once.

`facenet_pytorch.MTCNN.detect` spends half of its time averaging pixels, one candidate after another. This cascade
reads the same averages off a summed-area table, all candidates at once, and a test holds the two to the same boxes.
The networks run on the device. The boxes are few, so they are handled in NumPy.
"""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor

from rbcore.batching import BatchSize
from rbvision.inference.mtcnn_networks import MtcnnNetwork

_WINDOW = 12
_PYRAMID_STEP = 0.709
_THRESHOLDS = (0.6, 0.7, 0.7)
_BYTES_PER_PIXEL = 400  # of a crop, in a network's first layers


class Faces(NamedTuple):
    """Boxes [n, 4], scores [n] and landmarks [n, 5, 2]: the eyes, the nose and the mouth's corners, as x and y."""

    boxes: np.ndarray
    scores: np.ndarray
    landmarks: np.ndarray


class _SummedAreas:
    """The summed-area tables of some photos, one after another in `sums`, so that one lookup serves them all."""

    def __init__(self, photos: Sequence[np.ndarray], device: torch.device) -> None:
        self.sizes = np.array([photo.shape[1::-1] for photo in photos])
        self.starts = np.concatenate([[0], (self.sizes + 1).prod(axis=1).cumsum()])
        self.sums = torch.zeros(int(self.starts[-1]), 3, dtype=torch.int32, device=device)
        for index, photo in enumerate(photos):
            table = self.tables(index, 1)[0]
            table[1:, 1:] = torch.tensor(photo, device=device)
            table.cumsum_(0).cumsum_(1)

    def tables(self, first: int, count: int) -> Tensor:
        """[count, height + 1, width + 1, 3], of consecutive photos of one size."""
        width, height = self.sizes[first] + 1
        return self.sums[self.starts[first] : self.starts[first + count]].view(count, height, width, 3)

    def crops(self, spans: np.ndarray, side: int) -> Tensor:
        """A network's input for each row of `spans`: a photo's index, then x0, y0, x1 and y1."""
        photos = spans[:, 0]
        columns = np.column_stack([self.starts[photos], self.sizes[photos, 0] + 1, spans[:, 1:]])
        start, stride, x0, y0, x1, y1 = torch.from_numpy(columns).to(self.sums.device).T
        top, bottom = (edge[:, :, None] for edge in _bins(y0, y1, side))
        left, right = (edge[:, None, :] for edge in _bins(x0, x1, side))

        def corner(row: Tensor, column: Tensor) -> Tensor:
            return self.sums.index_select(0, (start.view(-1, 1, 1) + row * stride.view(-1, 1, 1) + column).view(-1))

        totals = corner(bottom, right) - corner(top, right) - corner(bottom, left) + corner(top, left)
        return _network_input(totals.view(-1, side, side, 3), (bottom - top) * (right - left))


class Mtcnn:
    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._networks = {side: MtcnnNetwork(name, device) for side, name in ((12, "pnet"), (24, "rnet"), (48, "onet"))}
        self._batches = {side: BatchSize(device, 2**15 // side**2, _BYTES_PER_PIXEL * side**2) for side in (24, 48)}
        self._photos = BatchSize(device, 1, 2**26)

    @torch.inference_mode()
    def __call__(self, photos: Sequence[np.ndarray], min_faces: Sequence[float]) -> list[Faces]:
        """The faces in each photo of [height, width, 3] and under 8 megapixels, from its width in `min_faces` up."""
        items = sorted(enumerate(zip(photos, min_faces, strict=True)), key=lambda item: item[1][0].shape)
        batches = self._photos.map(lambda batch: self._detect(*zip(*batch, strict=True)), [item for _, item in items])
        found = dict(zip((index for index, _ in items), (faces for batch in batches for faces in batch), strict=True))
        return [found[index] for index in range(len(photos))]

    def _detect(self, photos: Sequence[np.ndarray], min_faces: Sequence[float]) -> list[Faces]:
        areas, alike = _SummedAreas(photos, self.device), defaultdict[tuple, list[int]](list)
        for index, photo in enumerate(photos):
            alike[photo.shape].append(index)
        proposals = [self._proposals(areas.tables(same[0], len(same)), min_faces[same[0]]) for same in alike.values()]
        refined = []
        for boxes, outputs in self._classify(areas, [boxes for group in proposals for boxes in group], 24):
            kept = _suppress(boxes, outputs[:, 0], 0.7, False)
            refined.append(_squared(_apply_offsets(boxes[kept], outputs[kept, 1:5], 1)))
        return [_faces(boxes, outputs) for boxes, outputs in self._classify(areas, refined, 48)]

    def _proposals(self, tables: Tensor, min_face: float) -> list[np.ndarray]:
        """The candidate boxes of each photo, from every level of its pyramid."""
        height, width, scale, maps = tables.shape[1] - 1, tables.shape[2] - 1, _WINDOW / min_face, {}
        while min(height, width) * scale >= _WINDOW:
            maps[scale] = self._networks[_WINDOW](_downscaled(tables, int(height * scale + 1), int(width * scale + 1)))
            scale *= _PYRAMID_STEP
        levels = {scale: outputs.numpy(force=True) for scale, outputs in maps.items()}
        proposals = []
        for index in range(len(tables)):
            rows = [_level_candidates(outputs[index], scale) for scale, outputs in levels.items()]
            candidates = np.concatenate([np.empty((0, 9), np.float32), *rows])
            candidates = candidates[_suppress(candidates[:, :4], candidates[:, 4], 0.7, False)]
            proposals.append(_squared(_apply_offsets(candidates[:, :4], candidates[:, 5:], 0)))
        return proposals

    def _classify(self, areas: _SummedAreas, boxes: list[np.ndarray], side: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each photo, the boxes that the network of this side classifies as faces, and its outputs for them."""
        photos, joined = np.repeat(range(len(boxes)), list(map(len, boxes))), np.concatenate(boxes)
        starts, ends = joined[:, :2].astype(int).clip(1) - 1, joined[:, 2:].astype(int).clip(max=areas.sizes[photos])
        inside = (ends > starts).all(axis=1)
        spans, network = np.column_stack([photos, starts, ends])[inside], self._networks[side]
        batches = list(self._batches[side].map(lambda batch: network(areas.crops(batch, side)), spans))
        outputs = torch.cat(batches).numpy(force=True) if batches else np.empty((0, 15), np.float32)
        is_face = outputs[:, 0] > _THRESHOLDS[side // 24]
        cuts = np.searchsorted(spans[is_face, 0], range(1, len(boxes)))
        return list(zip(np.split(joined[inside][is_face], cuts), np.split(outputs[is_face], cuts), strict=True))


def _level_candidates(outputs: np.ndarray, scale: float) -> np.ndarray:
    """Rows of a box, its score and its offsets."""
    rows, columns = np.nonzero(outputs[..., 0] >= _THRESHOLDS[0])
    corners, outputs = 2 * np.column_stack([columns, rows]).astype(np.float32), outputs[rows, columns]
    boxes = np.floor(np.hstack([corners + 1, corners + _WINDOW]) / np.float32(scale))
    return np.hstack([boxes, outputs])[_suppress(boxes, outputs[:, 0], 0.5, False)]


def _faces(boxes: np.ndarray, outputs: np.ndarray) -> Faces:
    landmarks = outputs[:, 5:].reshape(-1, 2, 5).transpose(0, 2, 1) * (boxes[:, None, 2:] - boxes[:, None, :2] + 1)
    landmarks += boxes[:, None, :2] - 1
    boxes = _apply_offsets(boxes, outputs[:, 1:5], 1)
    kept = _suppress(boxes, outputs[:, 0], 0.7, True)
    return Faces(boxes[kept], outputs[kept, 0], landmarks[kept])


def _bins(starts: Tensor, ends: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Where each of `count` output pixels starts and ends, as in torch's adaptive average pooling."""
    steps = torch.arange(count + 1, device=starts.device) * (ends - starts)[..., None]
    return starts[..., None] + steps[..., :-1] // count, starts[..., None] - (-steps[..., 1:] // count)


@functools.lru_cache(maxsize=1024)
def _whole_bins(length: int, count: int, device: torch.device) -> tuple[Tensor, Tensor]:
    return _bins(torch.tensor(0, device=device), torch.tensor(length, device=device), count)


def _downscaled(tables: Tensor, height: int, width: int) -> Tensor:
    top, bottom = _whole_bins(tables.shape[1] - 1, height, tables.device)
    left, right = _whole_bins(tables.shape[2] - 1, width, tables.device)
    rows = tables.index_select(1, bottom) - tables.index_select(1, top)
    totals = rows.index_select(2, right) - rows.index_select(2, left)
    return _network_input(totals, ((bottom - top)[:, None] * (right - left))[None])


def _network_input(totals: Tensor, areas: Tensor) -> Tensor:
    return (totals / areas[..., None]).sub_(127.5).div_(128).permute(0, 3, 1, 2)


def _apply_offsets(boxes: np.ndarray, offsets: np.ndarray, extra_pixel: int) -> np.ndarray:
    return boxes + offsets * np.tile(boxes[:, 2:] - boxes[:, :2] + extra_pixel, 2)


def _squared(boxes: np.ndarray) -> np.ndarray:
    sizes = boxes[:, 2:] - boxes[:, :2]
    side = sizes.max(axis=1, keepdims=True)
    corner = boxes[:, :2] + sizes * 0.5 - side * 0.5
    return np.hstack([corner, corner + side])


def _suppress(boxes: np.ndarray, scores: np.ndarray, max_overlap: float, is_final: bool) -> np.ndarray:
    """Non-maximum suppression: the indices, best first, of the boxes that no better one overlaps too much.

    The overlap is a share of the union. In the final round it is one of the smaller box, with both edges counted in.
    """
    order = np.argsort(scores, kind="stable")[::-1] if is_final else np.argsort(-scores, kind="stable")
    is_kept = np.ones(len(order), bool)
    _drop_overlapping(boxes[order] + np.array([0, 0, is_final, is_final], np.float32), max_overlap, is_final, is_kept)
    return order[is_kept]


@numba.njit(nogil=True, cache=True)
def _drop_overlapping(boxes: np.ndarray, max_overlap: float, of_smaller: bool, is_kept: np.ndarray) -> None:
    for better in range(len(boxes)):
        x0, y0, x1, y1 = boxes[better, 0], boxes[better, 1], boxes[better, 2], boxes[better, 3]
        for other in range(better + 1, len(boxes) if is_kept[better] else 0):
            left, top, right, bottom = boxes[other, 0], boxes[other, 1], boxes[other, 2], boxes[other, 3]
            shared = max(0, min(x1, right) - max(x0, left)) * max(0, min(y1, bottom) - max(y0, top))
            area, other_area = (x1 - x0) * (y1 - y0), (right - left) * (bottom - top)
            if shared > max_overlap * (min(area, other_area) if of_smaller else area + other_area - shared):
                is_kept[other] = False
