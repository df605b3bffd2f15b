"""The parser against pandas, and loosenings, ranges and the top k against brute force."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbcore.io.table_reader import read_table
from rbtable.filtering import changed_filters, loosening
from rbtable.filtering.conditions import FilterColumns
from rbtable.filtering.minimums import Minimum
from rbtable.filtering.top_with_quotas import top_with_quotas
from rbtable.filtering.where_parser import parse_where

seeded = settings(derandomize=True, deadline=None, max_examples=40)


def random_table(seed, size=40):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(6, size=(size, 3)), columns=["a", "b", "c d"]).assign(
        g=rng.choice(["x", "y z"], size)
    )
    return frame, FilterColumns(read_table(frame)), rng


LEAVES = st.one_of(
    st.builds(
        "{} {} {}".format,
        st.sampled_from(["a", "`c d`"]),
        st.sampled_from(["<", "<=", ">", ">=", "==", "!="]),
        st.integers(0, 5),
    ),
    st.sampled_from(["g == 'y z'", "g != 'x'", "b in [1, 2]", "b not in (0, 5)", "1 < b <= 4"]),
)
FILTERS = st.recursive(
    LEAVES,
    lambda parts: st.builds("({}) {} {}".format, parts, st.sampled_from(["and", "or", "and not"]), parts),
    max_leaves=5,
)


@seeded
@given(FILTERS)
def test_a_filter_keeps_what_pandas_keeps_and_can_be_written_again(text):
    frame, columns, _ = random_table(0)
    where = parse_where(text, columns.table)
    assert where.evaluate(columns).tolist() == frame.eval(text).tolist() == frame.eval(str(where)).tolist()
    assert parse_where(str(where), columns.table).evaluate(columns).tolist() == frame.eval(text).tolist()


@seeded
@given(st.integers(0, 10**6), st.sampled_from([4_000_000, 8]))
def test_loosenings_are_all_the_minimal_ones(seed, max_cells):
    frame, columns, rng = random_table(seed)
    members = [(frame["g"] == "x").to_numpy(), rng.random(len(frame)) < 0.4]
    minimums = [Minimum({}, rows, int(rng.integers(1, rows.sum() + 1))) for rows in members]
    kept = {
        ends: ((frame["a"] >= ends[0]) & (frame["b"] <= ends[1]) & (frame["c d"] >= ends[2])).to_numpy()
        for ends in product(range(5), range(1, 6), range(4))
    }
    feasible = {ends for ends, rows in kept.items() if all((rows & one.members).sum() >= one.count for one in minimums)}
    minimal = {(a, b, c) for a, b, c in feasible if not {(a + 1, b, c), (a, b - 1, c), (a, b, c + 1)} & feasible}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loosening, "_MAX_CELLS", max_cells)
        found, is_complete = changed_filters.loosenings(
            parse_where("a >= 4 and b <= 1 and c d > 2", columns.table), columns, minimums
        )
    ends = [tuple(part.number + (part.operator == ">") for part in one.where.parts) for one in found]
    assert set(ends) == minimal if is_complete else set() < set(ends) <= minimal
    sizes = [kept[one].sum() for one in ends]
    assert sizes == sorted(sizes) and (is_complete or max_cells == 8)


@seeded
@given(st.integers(0, 10**6), st.floats(0.3, 0.9))
def test_the_fair_range_is_the_nearest_of_all_ranges(seed, share):
    frame, columns, _ = random_table(seed)
    is_member, where = (frame["g"] == "x").to_numpy(), parse_where("a between 2 and 4 and b != 0", columns.table)
    before = where.evaluate(columns)
    ranges = [(frame["a"].between(*ends) & (frame["b"] != 0)).to_numpy() for ends in product(range(6), repeat=2)]
    fair = [rows for rows in ranges if rows.any() and is_member[rows].mean() >= share]
    found = [
        one.where.evaluate(columns)
        for one in changed_filters.fair_ranges(where, columns, [Minimum({}, is_member, share=share)])
    ]
    best = [
        max(((rows & before).sum() / (rows | before).sum() for rows in options), default=None)
        for options in (fair, found)
    ]
    assert best[0] == best[1] and all(is_member[rows].mean() >= share for rows in found)


@seeded
@given(st.integers(0, 10**6), st.booleans())
def test_the_top_with_quotas_has_the_best_total(seed, overlap):
    rng = np.random.default_rng(seed)
    scores, quotas = rng.integers(20, size=10).astype(float), rng.integers(3, size=3)
    members = rng.random((3, 10)) < 0.4 if overlap else rng.integers(4, size=10) == np.arange(3)[:, None]
    totals = [
        scores[list(rows)].sum()
        for rows in combinations(range(10), 5)
        if (members[:, rows].sum(axis=1) >= quotas).all()
    ]
    chosen = top_with_quotas(scores, members, quotas, 5)
    assert (None if chosen is None else scores[chosen].sum()) == max(totals, default=None)
    assert chosen is None or (len(chosen) == 5 and (members[:, chosen].sum(axis=1) >= quotas).all())
