"""Names a finding's entry in the guide, which has a page for each package and a heading for each check."""

import re

# By command: the page, and the built-in checks, which are its headings. A user's own check has no entry.
GUIDE_PAGES = {
    "rbtable": (
        "tables",
        "accuracy balance better causes collect columns comparability copies cost coverage filters gap input kept "
        "label_associations overall parts predictions reading selection shares slices sources subset thin_cells "
        "unfilled unreachable worse",
    ),
    "rbvision": (
        "images",
        "accuracy annotations arrival attributes bias captions class_relevance classes collect columns conditions "
        "content copies coverage duplicates embedding_diversity faithfulness files gaps generalisation image_collect "
        "image_coverage image_embedding_diversity image_label_associations image_shares image_sparse_regions input "
        "label_associations masks metadata mixing negative_sets object_counts object_pairs object_people "
        "object_scenes object_sizes parts people people_appearance people_distances people_objects people_prominence "
        "people_scenes place_appearance place_counts place_languages place_tags place_weather predictions ranking "
        "reading relevance review selection shared_images shares shortcuts signature skin_colour slices sources "
        "sparse_regions statements unfilled variety verification",
    ),
    "rbtext": (
        "text",
        "accuracy associations balance copies coverage crows debias designs direct_bias dixon_gaps dixon_terms "
        "duplicates eec_gaps emotion_gaps flips gaps identity_gaps identity_terms input leftovers lexicon lost "
        "missing_words occupations occupations_gaps other_shortcuts output parts predictions reading representation "
        "retrieval roles seat selection sentiment shortcuts single_words skewed_words slices sources stages swap "
        "swap_errors templates_gaps templates_terms texts_terms themes tpr_gaps training unfilled utility weat "
        "winobias winogender worse",
    ),
    "rbgraph": (
        "graphs",
        "assortativity bipartite classification columns degree exposure input isolation items links lists methods "
        "parity parts probes reading recommendation regression search shares",
    ),
}


def guide_entry(job: str, check: str) -> str | None:
    """Return the page and the heading that explain a check, such as `docs/findings/tables.md#shares`."""
    page, checks = GUIDE_PAGES.get(job.partition(" ")[0], ("", ""))
    heading = re.sub(r"\[.*", "", check)  # as in direct_bias[gender]
    return f"docs/findings/{page}.md#{heading}" if heading in checks.split() else None
