"""The check `files`: the files that cannot be read, and the images in which no face was found."""

from rbcore.report.content import Block, Section, Text
from rbcore.report.previews import table_preview
from rbcore.wording import counted, listed
from rbvision.inference.face_detection import FAST_FACES_ACROSS, MAX_PIXELS, MIN_FACE_SIZE
from rbvision.io.findings import check_unreadable, count_finding
from rbvision.representation.image_audit import ImageAudit

_FACELESS_SHOWN = 8


def check_files(audit: ImageAudit) -> None:
    builder, features, image_set = audit.builder, audit.features, audit.image_set
    check_unreadable(builder, features.unreadable, "images", all_images=image_set.root is None)
    notes, faceless = (
        [f"images.csv lists all {counted(len(features.indices), 'file')} that were read."],
        features.images[:0],
    )
    if audit.uses_models:
        faceless = features.images[features.face_counts == 0]
        limit = f"after large photos are scaled down to {MAX_PIXELS / 1e6:g} megapixels"
        if audit.runtime.fast:
            limit = f"and with --fast only from 1/{FAST_FACES_ACROSS} of the photo's short side"
        notes[0] += (
            f" A face is found from {MIN_FACE_SIZE} pixels wide, {limit}. The audit counts faces, not people: one "
            "person in ten photos counts ten times."
        )
    if len(faceless):
        summary = (
            f"No face was found in {len(faceless):,} of {counted(len(features.images), 'image')}. The audit counts "
            "faces, not people: it misses anyone who is far away, turned away or covered."
        )
        builder.findings.append(count_finding("files", "info", summary, faceless["file"]))
    if ignored := listed(image_set.ignored_files, 20):
        notes.append(f"Passed over as system litter, reports, labels or repeated links: {ignored}.")
    blocks: list[Block] = list(map(Text, notes))
    if len(features.unreadable):
        blocks.append(table_preview("Files that cannot be read", features.unreadable, "images"))
    examples = faceless.head(_FACELESS_SHOWN).reset_index(names="image")
    blocks += audit.thumbnails.gallery("Images in which no face was found", examples)
    builder.sections.append(Section("Files", blocks, ("files",)))
