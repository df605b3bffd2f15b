"""Selection, tailoring, filters and causes: python benchmarks/closing_gaps.py TASK DATA

faces [FOLDER]  how many picks from a pool of photos are of the missing group; FOLDER is as in detection.py
tailoring       the cost of collecting 100 of each FairFace age band, against the lower bound
strategies      the worst group's accuracy after buying 600 digits, by strategy
filter          the time and memory of a filter audit with loosenings on a million rows
causes          Gopher against retraining with scikit-learn, and on planted causes, on Adult
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from processes import measure
from scipy.optimize import linprog
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

import rbtable
import rbvision


def faces(data, folder=None, draws=10):
    folder = Path(folder or data / "images/fairface")
    labels = pd.read_csv(folder / "labels.csv").assign(
        age=lambda rows: rows["age_band"].str.extract(r"(\d+)")[0].astype(int)
    )
    print(
        "the share of the picks that are of the missing group: mean and lowest of",
        draws,
        "draws; a fifth of the pool is",
    )
    for missing in (
        "gender == 'female' and age >= 50",
        "gender == 'male' and age >= 50",
        "gender == 'female'",
        "age >= 50",
    ):
        group, others, shares = labels.query(missing), labels.query(f"not ({missing})"), []
        for seed in range(draws):
            size, rest = min(25, len(group)), others.sample(frac=1, random_state=seed)
            pool = pd.concat([group.sample(size, random_state=seed), rest[: 4 * size]]).sample(
                frac=1, random_state=seed
            )
            sets = ([folder / "images" / name for name in rows["file"]] for rows in (rest[4 * size :][:200], pool))
            picks = rbvision.select(*sets, size * 4 // 5, thumbnails=False, quiet=True).tables["selected"]["file"]
            shares.append(picks.map(lambda name: Path(name).name).isin(group["file"]).mean())
        print(f"{missing:35} {np.mean(shares):.2f} {min(shares):.2f}", flush=True)


def tailoring(data, seeds=30):
    labels = pd.read_csv(data / "tables/fairface/labels.csv")
    bands, rng = labels["age"].value_counts(), np.random.default_rng(0)
    spread = pd.DataFrame(rng.dirichlet(np.full(10, 0.5), len(bands)).T * bands.to_numpy(), columns=bands.index)
    for name, counts, costs in (
        ("the 7 races", pd.crosstab(labels["race"], labels["age"]), 1),
        ("10 uneven sources", spread, 1),
        ("the same, with costs from 1 to 4", spread, rng.uniform(1, 4, 10)),
    ):
        shares, costs = counts.div(counts.sum(axis=1), axis=0), pd.Series(costs, counts.index)
        bound = linprog(costs, -shares.T, np.full(len(bands), -100)).fun
        ratios = {}
        for kind, known in (("known", shares.T.to_dict()), ("unknown", None)):
            spent = []
            for seed in range(seeds):
                planner = rbtable.SourcePlanner(dict.fromkeys(bands.index, 100), costs.to_dict(), known, seed=seed)
                while (source := planner.next_source()) is not None:
                    for group in rng.choice(shares.columns, 10, p=shares.loc[source]):
                        planner.record(source, group)
                spent.append(planner.spent)
            ratios[kind] = f"{np.mean(spent) / bound:.2f}"
        print(f"{name}: bound {bound:,.0f}; cost over the bound: {ratios}", flush=True)


def strategies(data, seeds=10):
    """The digits are upright, turned by 90 degrees or by 180, in the shares 90, 5 and 5."""
    table, results = pd.read_csv(data / "images/mnist5k/mnist_5k.csv.gz", header=None).to_numpy(), {}
    images, digits = table[:, :-1], table[:, -1]
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        order, turns = (
            rng.permutation(len(digits)),
            np.concatenate([rng.choice(3, 300, p=[0.9, 0.05, 0.05]), np.arange(len(digits) - 300) % 3]),
        )
        pixels = np.array(
            [np.rot90(np.reshape(images[row], (28, 28)), turn).ravel() for row, turn in zip(order, turns, strict=True)]
        )
        vectors = PCA(50, random_state=0).fit_transform(pixels / pixels.max())
        frame, test = pd.DataFrame({"turn": turns, "digit": np.asarray(digits)[order]}), np.arange(3500, len(digits))
        picks = {
            "random, at the data's shares": rng.choice(
                3200, 600, False, (p := np.array([0.9, 0.05, 0.05])[turns[300:3500]]) / p.sum()
            )
        }
        for strategy in ("equal", "min-max", "slice-tuner"):
            options = {"label": "digit", "strategy": strategy, "embeddings": vectors[:3500], "seed": seed}
            picks[strategy] = rbtable.select(frame[:300], frame[300:3500], 600, **options).tables["selected"]["row"]
        for name, rows in picks.items():
            train = np.append(np.arange(300), rows + 300)
            model = LogisticRegression(max_iter=500).fit(vectors[train], frame["digit"][train])
            by_turn = (model.predict(vectors[test]) == frame["digit"][test]).groupby(turns[test]).mean()
            results.setdefault(name, []).append((by_turn.min(), by_turn @ [0.9, 0.05, 0.05]))
    for name, found in results.items():
        print(f"{name:30} worst group, overall: {np.mean(found, axis=0).round(3)} ± {np.std(found, axis=0).round(3)}")


def filter_speed(_, size=1_000_000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"sex": rng.choice(["female", "male"], size), "race": rng.choice(list("abcde"), size)})
    frame["quality"] = rng.normal(50 + 8 * (frame["sex"] == "male"), 10).round(4)
    frame = frame.assign(words=rng.geometric(0.02, size), confidence=rng.random(size).round(6))
    with tempfile.TemporaryDirectory() as scratch:
        frame.to_csv(table := Path(scratch, "rows.csv"), index=False)
        options = (
            "--where",
            "quality >= 55 and words >= 20 and confidence > 0.3",
            "--columns",
            "sex,race",
            "--out",
            Path(scratch, "out"),
        )
        for minimums in ((), ("--at-least", "sex=female:120000", "--at-least", "sex=female,race=a:26000")):
            print(
                *minimums,
                measure(Path(sys.executable).with_name("rbtable"), "filter", table, *options, *minimums, "--quiet"),
            )


def causes(data):
    adult = pd.read_csv(data / "tables/adult/adult.csv")
    found = rbtable.explain_gap(adult, label="income", attribute="sex", min_support=0.05).tables["causes"]
    inputs, is_train = adult.drop(columns=["income", "split"]), adult["split"] == "train"
    numbers = inputs.select_dtypes("number")
    features = pd.get_dummies(inputs.assign(**(numbers - numbers.mean()) / numbers.std(ddof=0)), dtype=float).assign(
        one=1.0
    )

    def matching(pattern):
        rows = pd.Series(True, adult.index)
        for name, group in (part.split(" = ") for part in pattern.split(" and ")):
            ends = group.split(" to ")
            rows &= adult[name].between(float(ends[0]), float(ends[-1])) if name in numbers else adult[name] == group
        return rows

    def gap(rows):
        model = LogisticRegression(C=1000 / rows.sum(), fit_intercept=False, solver="newton-cholesky", tol=1e-8)
        probs = model.fit(features[rows], adult["income"][rows] == ">50K").predict_proba(features[~is_train])[:, 1]
        return np.ptp(pd.Series(probs).groupby(adult["sex"][~is_train].to_numpy()).mean())

    before, after = gap(is_train), np.array([gap(is_train & ~matching(pattern)) for pattern in found["pattern"]])
    best = set(np.argsort((after - before) / found["support"])[:5])
    print(
        f"{len(found)} patterns; mean error {np.abs(after - found['estimated_gap']).mean():.5f}; of retraining's top "
        f"five, {len(best & set(range(5)))} are the first five"
    )
    for pattern, label in (
        ("occupation = Prof-specialty and sex = Female", "<=50K"),
        ("occupation = Exec-managerial and sex = Female", "<=50K"),
        ("education = Bachelors and sex = Female", "<=50K"),
        ("workclass = Local-gov and sex = Female", "<=50K"),
        ("occupation = Craft-repair and sex = Male", ">50K"),
        ("occupation = Transport-moving and sex = Male", ">50K"),
        ("workclass = Self-emp-not-inc and sex = Male", ">50K"),
        ("race = Black and sex = Male", ">50K"),
    ):
        planted, ranks = adult.assign(income=adult["income"].mask(is_train & matching(pattern), label)), {}
        for metric in ("parity", "opportunity"):
            patterns = rbtable.explain_gap(planted, label="income", attribute="sex", metric=metric).tables["causes"][
                "pattern"
            ]
            # A pattern counts as the planted one if the two share nine tenths of their rows.
            is_same = [
                (matching(one) & matching(pattern)).sum() >= 0.9 * (matching(one) | matching(pattern)).sum()
                for one in patterns[:20]
            ]
            ranks[metric] = is_same.index(True) + 1 if any(is_same) else f"over 20, after {patterns[0]}"
        print(f"{pattern}, all relabelled {label}: rank {ranks}", flush=True)


if __name__ == "__main__":
    tasks = {"faces": faces, "tailoring": tailoring, "strategies": strategies, "filter": filter_speed, "causes": causes}
    tasks[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
