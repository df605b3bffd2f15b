"""The scenarios of detection.py on the UCI Adult table."""

from functools import partial

import numpy as np
import pandas as pd
from detection_scenario import Scenario, draw, warnings

import rbtable


def table_scenarios(data):
    adult = pd.read_csv(next((data / "tables/adult").glob("*.csv*")))
    women, men = "sex == 'Female'", "sex == 'Male'"
    columns = ["sex", "age", "race", "education", "occupation", "hours-per-week"]

    def with_even_columns(rows, rng):
        """Twenty further columns of two to five equally likely groups."""
        return rows.assign(**{f"column_{n}": rng.choice(list("abcde")[: 2 + n % 4], len(rows)) for n in range(20)})

    def uneven_split(rng):
        report = rbtable.audit(with_even_columns(draw(adult, rng, (women, 31), (men, 69))[["sex"]], rng), level=1)
        return any(finding.subject == "sex" for finding in warnings(report)[:1])

    def even_split(rng):
        rows = with_even_columns(draw(adult, rng, (women, 50), (men, 50))[["sex"]], rng)
        return rbtable.audit(rows, level=1).reaches("warn")

    def no_older_women(rng):
        rows = draw(adult, rng, (f"{women} and age < 50", 150), (men, 150))
        return any(one.summary.startswith("Women aged") for one in warnings(rbtable.audit(rows[["sex", "age"]]))[:1])

    def shuffled_ages(rng):
        rows = draw(adult, rng, (women, 150), (men, 150))[["sex"]]
        return rbtable.audit(rows.assign(age=rng.choice(adult["age"], len(rows)))).reaches("warn")

    def other_sample(rng):
        return rbtable.diff(
            *(rbtable.audit(adult[columns[:4]].sample(1000, random_state=rng)) for _ in range(2))
        ).reaches("warn")

    def repeated_rows(female_error, rng):
        rows = adult[columns].sample(1000, random_state=rng)
        rows["error"] = rng.random(len(rows)) < np.where(rows["sex"] == "Female", female_error, 0.1)
        found = warnings(rbtable.audit_slices(pd.concat([rows] * 5)))
        return any("sex = Female" in one.summary for one in found[:1]) if female_error > 0.1 else bool(found)

    def keep_rates(group, rate, rng):
        """The group is kept at `rate`, and the others at 60%."""
        rows = adult[columns[:4]].sample(1000, random_state=rng)
        rows["score"] = rng.random(len(rows)) * np.where(rows.eval(group), rate, 0.6) ** -1
        found = warnings(rbtable.audit_filter(rows, "score < 1"))
        return (
            any(group.replace("==", "=").replace("'", "") in one.summary for one in found)
            if rate < 0.6
            else bool(found)
        )

    def shuffled_groups(rng):
        rows = adult.drop(columns="split").sample(3000, random_state=rng)
        return rbtable.explain_gap(
            rows.assign(sex=rng.permutation(rows["sex"])), label="income", attribute="sex", min_support=0.05
        ).reaches("warn")

    def labels_from_a_model(rng):
        """The gap is real, but no pattern's labels stray from a linear model."""
        rows = adult[columns].sample(2000, random_state=rng)
        rows["label"] = rng.logistic(size=len(rows)) + (rows["sex"] == "Male") + (rows["age"] - 60) / 20 > 0
        return any(one.check == "causes" for one in warnings(rbtable.explain_gap(rows, label="label", attribute="sex")))

    return [
        Scenario("69 men to 31 women, beside 20 other columns, is the first finding", True, uneven_split),
        Scenario("No women over 50 in 300 rows is the first finding", True, no_older_women),
        Scenario(
            "Errors of 25% against 10%, each row five times, are the first slice", True, partial(repeated_rows, 0.25)
        ),
        Scenario("100 rows of 21 even columns have a warning", False, even_split),
        Scenario("300 rows with shuffled ages have a warning", False, shuffled_ages),
        Scenario("Another sample of 1,000 rows fails the gate", False, other_sample),
        Scenario("Random errors, each row five times, have a warning", False, partial(repeated_rows, 0.1)),
        Scenario("A filter of 1,000 rows that keeps women at half the rate", True, partial(keep_rates, women, 0.3)),
        Scenario(
            "A filter that keeps a tenth of them at half the rate", True, partial(keep_rates, "race == 'Black'", 0.3)
        ),
        Scenario("A random filter has a warning", False, partial(keep_rates, women, 0.6)),
        Scenario("A model's gap between shuffled groups has a warning", False, shuffled_groups),
        Scenario("A model's gap has a cause, where the labels follow the model", False, labels_from_a_model),
    ]
