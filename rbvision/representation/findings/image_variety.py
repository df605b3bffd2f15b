"""The check `embedding_diversity`: how varied the faces and the images are, and which lie in sparse regions."""

import numpy as np
import pandas as pd

from rbcore.report.content import Block, Curves, Finding, Points, Section, Text
from rbcore.report.previews import table_preview
from rbcore.wording import agreeing, percent
from rbvision.inference.image_encoders import Encoder
from rbvision.io.findings import count_finding
from rbvision.io.objects.object_annotations import BOX
from rbvision.representation.audited_items import AuditedItems
from rbvision.representation.embedding_diversity import DRAWS, MIN_VECTORS, group_diversity, tsne_map
from rbvision.representation.image_audit import ImageAudit
from rbvision.representation.nearest_neighbours import MAX_EXACT, NormalizedRows, neighbour_distances, outlier_fence

_NEIGHBOURS = 5
_MIN_GROUP_SIZE, _MAX_GROUPS = 20, 30
_MAX_COLOURS, _MAX_CHARTED, _MAX_MAPPED, _SPARSE_SHOWN = 8, 3, 1000, 12


def check_diversity(audit: ImageAudit) -> None:
    features, face_embedder = audit.features, audit.models.face_embedder
    if len(features.faces):
        _check_items(audit, audit.audited_faces, features.face_vectors(face_embedder), face_embedder)
    if audit.image_embedder:
        _check_items(audit, audit.audited_images, features.image_vectors(audit.image_embedder), audit.image_embedder)


def _check_items(audit: ImageAudit, items: AuditedItems, embeddings: np.ndarray, encoder: Encoder) -> None:
    """`embeddings` has a row for every face or image, counted or not."""
    builder, dataset, embedder = audit.builder, items.dataset, encoder.checkpoint.name
    check = f"{dataset.prefix}embedding_diversity"
    if len(items.rows) < MIN_VECTORS:
        builder.skip(check, f"It needs {dataset.format_count(MIN_VECTORS)} or more.")
        return
    vectors, rng = NormalizedRows(embeddings, items.rows.index.to_numpy()), np.random.default_rng(audit.options.seed)
    distances = neighbour_distances(vectors, _NEIGHBOURS)
    radius = outlier_fence(distances) if audit.options.radius is None else audit.options.radius
    names = [name for name in items.own_columns if dataset.frame[name].nunique() <= _MAX_GROUPS]
    groupings = {"all": {"all": np.arange(len(vectors))}} | {name: _large_groups(dataset.frame[name]) for name in names}
    rows, pair_distances = [], {}
    for name, groups in groupings.items():
        if groups:
            measured, pair_distances[name] = group_diversity(vectors, groups, distances > radius, rng)
            rows += [{"attribute": name, **row} for row in measured]
    table = builder.tables[check] = pd.DataFrame(rows)
    overall = table.iloc[0]
    builder.metrics |= {f"{dataset.prefix}{name}": overall[name] for name in ("vendi_score", "mean_l1", "sparse_share")}
    summary = (
        f"The {dataset.unit}s score {overall['vendi_score']:.1f} for variety, on a scale from 1 (all alike) to "
        f"{overall['subset']:,} (all different). That is the Vendi score of {dataset.format_count(overall['subset'])} "
        f"drawn at random, as {embedder} embeds them. Use it to compare sets; variety does not show that groups are "
        "balanced."
    )
    builder.findings.append(Finding(check, "info", summary, observed=float(overall["vendi_score"])))
    note = (
        f"Values compare only under one embedder ({embedder}) and at one subset size, so the groups of an "
        f"attribute are cut to equal subsets. Low and high span 95% of {DRAWS} such subsets. Groups of fewer than "
        f"{_MIN_GROUP_SIZE} are left out. On a map, only nearness has a meaning."
    )
    if len(vectors) > MAX_EXACT:
        note += " Neighbours are sought only among like items, so a distance may be too large."
    blocks: list[Block] = [Text(note), *_charts(items, pair_distances, vectors, audit.options.seed)]
    blocks.append(table_preview("Variety by group", table, check, 20, {"sparse_share": percent}))
    blocks += _sparse_regions(audit, items, distances, radius)
    checks = check, f"{dataset.prefix}sparse_regions"
    builder.sections.append(Section(f"Variety of the {dataset.unit}s", blocks, checks))


def _large_groups(values: pd.Series) -> dict[str, np.ndarray]:
    groups = {group: np.flatnonzero(values == group) for group in values.cat.categories}
    groups = {group: rows for group, rows in groups.items() if len(rows) >= _MIN_GROUP_SIZE}
    return groups if len(groups) > 1 else {}


def _charts(
    items: AuditedItems, pair_distances: dict[str, dict[str, np.ndarray]], vectors: NormalizedRows, seed: int
) -> list[Block]:
    dataset, mapped = items.dataset, np.sort(np.random.default_rng(seed).permutation(len(vectors))[:_MAX_MAPPED])
    points = tsne_map(vectors[mapped], seed).astype(float).round(2)
    names = [name for name in items.own_columns if 1 < dataset.frame[name].nunique() <= _MAX_COLOURS]
    # The user's own columns say more than the model's predictions, which come from these very vectors.
    names = sorted(names, key=lambda name: name in dataset.error_models)[:_MAX_CHARTED]
    charts: list[Block] = []
    for name in names or ["all"]:
        by = f", by {dataset.display_name(name)}" if names else ""
        values = dataset.frame[name].iloc[mapped] if names else pd.Series("all", mapped)
        members = values.groupby(values, observed=True).indices
        series = {str(group): [(x, y) for x, y in points[rows].tolist()] for group, rows in members.items()}
        charts.append(Points(f"A t-SNE map of {dataset.format_count(len(mapped))}{by}", series))
        if name in pair_distances or name == names[0]:
            groups = pair_distances.get(name, pair_distances["all"])
            edges = np.histogram_bin_edges(np.concatenate(list(groups.values())), 30)
            shares = {group: (np.histogram(pairs, edges)[0] / len(pairs)).tolist() for group, pairs in groups.items()}
            title = f"Distances between pairs{by if name in pair_distances else ''}"
            charts.append(Curves(title, "L1 distance; further right is more varied", edges.tolist(), shares))
    return charts


def _sparse_regions(audit: ImageAudit, items: AuditedItems, distances: np.ndarray, radius: float) -> list[Block]:
    dataset, name = items.dataset, f"{items.dataset.prefix}sparse_regions"
    rows = items.rows.assign(distance=distances.astype(float).round(4))[distances > radius]
    rows = rows.sort_values("distance", ascending=False, kind="stable")
    audit.tables[name] = rows.filter(["file", *BOX, "distance"]).reset_index(drop=True)
    if len(rows):
        summary = (
            f"{dataset.format_count(len(rows))} ({percent(len(rows) / len(distances))}) "
            f"{agreeing(len(rows), 'is', 'are')} unlike the rest. Such {dataset.unit}s lie in sparse regions, with "
            f"fewer than {_NEIGHBOURS} others within a cosine distance of {radius:.2f}."
        )
        action = f"Look through {name}.csv. Collect more like those that belong in the set, and remove the rest."
        audit.builder.findings.append(count_finding(name, "info", summary, rows["file"], action))
    return audit.thumbnails.gallery(f"The {dataset.unit}s with the fewest like them", rows.head(_SPARSE_SHOWN))
