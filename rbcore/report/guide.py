"""Names a finding's entry in the guide, which has a page for each package and a heading for each check."""

import re

_SHARED = "input reading columns parts shares slices predictions selection unfilled accuracy"
_TABLE_AUDIT = "label_associations coverage collect"
_WEIGHTS = "balance cost subset thin_cells unreachable"

# By command: the page, and the checks that are built in. A user's own check has no entry.
GUIDE_PAGES = {
    "rbtable": (
        "tables",
        f"{_SHARED} {_TABLE_AUDIT} {_WEIGHTS} better causes comparability copies filters gap kept overall shortcuts "
        "sources worse",
    ),
    "rbvision": (
        "images",
        f"{_SHARED} {_TABLE_AUDIT} annotations arrival attributes bias captions class_relevance classes conditions "
        "content copies duplicates embedding_diversity faithfulness files gaps generalisation image_collect "
        "image_coverage image_embedding_diversity image_label_associations image_shares image_sparse_regions metadata "
        "mixing negative_sets object_counts object_pairs object_people object_scenes object_sizes people "
        "people_appearance people_distances people_objects people_prominence people_scenes place_counts "
        "place_languages ranking relevance review shared_images shortcuts signature skin_colour sparse_regions "
        "statements variety verification",
    ),
    "rbtext": (
        "text",
        f"{_SHARED} associations balance copies coverage crows debias designs direct_bias dixon_gaps dixon_terms "
        "duplicates eec_gaps eec_terms emotion_gaps flips gaps identity_gaps identity_terms leftovers lexicon lost "
        "missing_words occupations other_shortcuts output representation retrieval roles seat sentiment shortcuts "
        "single_words skewed_words stages swap swap_errors templates_gaps templates_terms texts_terms themes tpr_gaps "
        "training utility weat winobias winogender worse",
    ),
    "rbgraph": (
        "graphs",
        "input reading columns parts shares assortativity bipartite classification degree exposure isolation items "
        "links lists methods parity probes recommendation regression search",
    ),
}


def guide_entry(job: str, check: str) -> str | None:
    """Return the page and the heading that explain a check, such as `docs/findings/tables.md#shares`."""
    page, checks = GUIDE_PAGES.get(job.partition(" ")[0], ("", ""))
    heading = re.sub(r"\[.*", "", check)  # as in direct_bias[gender]
    return f"docs/findings/{page}.md#{heading}" if heading in checks.split() else None
