"""The visual-world vector against a pooled SVM, on a fourth set that neither has seen.

python benchmarks/visual_world.py
"""

import numpy as np
from sklearn.svm import LinearSVC

import rbvision

ROWS, SETS = 200, 3


def draw(kind, random, rows, share):
    """Five weak features give the class everywhere; five others hold the set's own bias."""
    labels = np.where(random.random(rows) < share, 1, -1)
    features, quirk = random.normal(size=(rows, 20)), random.normal(size=5)
    features[:, :5] += 0.5 * labels[:, None]
    features[:, 5:10] += 2 * quirk if kind == "a look and a class mix of its own" else quirk * labels[:, None]
    return features, labels


if __name__ == "__main__":
    for kind, shares in {"a look and a class mix of its own": (0.1, 0.5, 0.9), "a cue of its own": (0.5,) * 3}.items():
        scores = []
        for seed in range(30):
            random = np.random.default_rng(seed)
            features, labels = map(np.concatenate, zip(*(draw(kind, random, ROWS, s) for s in shares), strict=True))
            world = rbvision.VisualWorldClassifier().fit(features, labels, np.arange(SETS).repeat(ROWS))
            unseen = draw(kind, random, 5000, 0.5)
            scores.append([model.score(*unseen) for model in (world, LinearSVC().fit(features, labels))])
        world, pooled = np.array(scores).T
        print(f"Each set has {kind}: {world.mean():.3f} against {pooled.mean():.3f}; ahead in {sum(world > pooled)}/30")
