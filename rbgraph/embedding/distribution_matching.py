"""The second stage of sampled DeBayes: continues training until the groups differ no more than random groups would.

The penalty is the maximum mean discrepancy (MMD) between each group and all nodes, at three kernel bandwidths. Driving
it to 0 overshoots: a probe then scores below 0.5, which gives the group away just as well. So each bandwidth has its
own weight, and a controller holds its MMD at the level that shuffled labels have, divided by `strength`.
"""

from collections.abc import Sequence

import numpy as np

from rbcore.parallel import thread_map
from rbgraph.embedding.kernels.fourier_features import add_mmd_update, feature_sums
from rbgraph.embedding.link_objective import LinkObjective
from rbgraph.embedding.method_interface import TrainingTask

NUM_SCALES = 3

_STEPS = 300
_INITIAL_LR, _FINAL_LR = 0.05, 0.005  # in units of the vectors' standard deviation
# A scale is an inverse bandwidth, in units of 1 / the vectors' radius. More nodes lie closer, and need a higher one.
_MAX_SCALE, _NODES_AT_MAX_SCALE = 4.0, 4000
_FEATURES_PER_SCALE = 128
_INTEGRAL_GAIN, _MIN_INTEGRAL = 0.1, -2.0
_AVERAGED_STEPS = 30


def match_distributions(
    task: TrainingTask,
    objective: LinkObjective,
    initial: np.ndarray,
    penalties: Sequence["MMDPenalty"],
    stage: str,
    moved: np.ndarray | slice = slice(None),
    steps: int = _STEPS,
) -> np.ndarray:
    """Run Adam on the objective plus the penalties, and return the vectors. Only the rows in `moved` change."""
    vectors, seed, non_isolated = initial.copy(), task.new_seed(), task.graph.degrees() > 0
    momentum, variance = np.zeros_like(vectors[moved]), np.zeros_like(vectors[moved])
    with task.progress(steps, stage) as advance:
        for step in range(1, steps + 1):
            update = objective.negative_gradient(task, vectors, seed + step)
            if step % 10 == 1:
                radius = max(float(np.sqrt(vectors[non_isolated].var(axis=0).sum())), 1e-6)
            for penalty in penalties:
                penalty.add_update(vectors, radius, update, task.rng)
            momentum += 0.1 * (update[moved] - momentum)
            variance += 0.001 * (update[moved] ** 2 - variance)
            lr = np.interp(step, (1, steps), (_INITIAL_LR, _FINAL_LR)) * radius / np.sqrt(vectors.shape[1])
            step_size = float(lr * np.sqrt(1 - 0.999**step) / (1 - 0.9**step))
            vectors[moved] += step_size * momentum / (np.sqrt(variance) + 1e-15)
            advance(1)
    return vectors


class MMDPenalty:
    """One attribute's MMD at each scale, from random Fourier features, and the controller that weighs the scales.

    Args:
        codes: Each node's group. A code below 0 exempts its node.

    Attributes:
        mean_weights: Each scale's weight, averaged over the last steps.
    """

    def __init__(self, codes: np.ndarray, strength: float, threads: int) -> None:
        is_known = codes >= 0
        self.codes = self.moved_codes = np.full(len(codes), -1, np.int32)
        _, self.codes[is_known], self.sizes = np.unique(codes[is_known], return_inverse=True, return_counts=True)
        self.strength, self.threads, self.total = strength, threads, self.sizes.sum()
        self.chunks = [slice(rows[0], rows[-1] + 1) for rows in np.array_split(np.arange(len(codes)), threads)]
        self.scales = np.geomspace(1, _MAX_SCALE * max(1, self.total / _NODES_AT_MAX_SCALE) ** 0.2, NUM_SCALES)
        self.integrals, self.mean_weights = np.zeros(NUM_SCALES), np.zeros(NUM_SCALES)
        self.fixed_weights: np.ndarray | None = None
        # Past this weight, the noise of the random features drowns the link loss.
        self.max_integral = np.arcsinh(10 * np.sqrt(self.total))

    def freeze(self, weights: np.ndarray, is_moved: np.ndarray) -> None:
        """Replace the controller by fixed weights, and let only some nodes move."""
        self.fixed_weights, self.moved_codes = weights, np.where(is_moved, self.codes, np.int32(-1))

    def add_update(self, vectors: np.ndarray, radius: float, update: np.ndarray, rng: np.random.Generator) -> None:
        """Add the penalty's negative gradient to `update`, with newly drawn features."""
        inverse_bandwidths = np.repeat(self.scales / (2 * np.pi * radius), _FEATURES_PER_SCALE)
        frequencies = (rng.normal(size=(vectors.shape[1], len(inverse_bandwidths))) * inverse_bandwidths).astype(
            np.float32
        )

        def sum_chunk(rows: slice) -> np.ndarray:
            return feature_sums(vectors[rows], self.codes[rows], len(self.sizes), frequencies)

        sums = np.sum(list(thread_map(sum_chunk, self.chunks, self.threads)), axis=0)
        mean = sums.sum(axis=0) / self.total
        mean_differences = sums / self.sizes[:, None, None] - mean
        mmd = _mean_by_scale(np.tensordot(self.sizes / self.total, mean_differences**2, 1))
        null_mmd = (len(self.sizes) - 1) / (self.total - 1) * (1 - _mean_by_scale(mean**2))
        ratios = np.maximum(mmd, 1e-20) / np.maximum(null_mmd, 1e-12)
        weights = self._pi_controller_step(ratios) if self.fixed_weights is None else self.fixed_weights
        self.mean_weights += (weights - self.mean_weights) / _AVERAGED_STEPS
        weights = np.repeat(weights, _FEATURES_PER_SCALE)
        mean_differences = (mean_differences * weights * 4 * np.pi / (self.total * _FEATURES_PER_SCALE)).astype(
            np.float32
        )

        def update_chunk(rows: slice) -> None:
            add_mmd_update(vectors[rows], self.moved_codes[rows], mean_differences, frequencies, update[rows])

        list(thread_map(update_chunk, self.chunks, self.threads))

    def _pi_controller_step(self, ratios: np.ndarray) -> np.ndarray:
        """A proportional-integral controller: from each scale's MMD over its null value, to that scale's weight.

        A weight is below 0 where the groups are more alike than by chance.
        """
        # A narrow kernel's ratio stays near 1 even where groups differ, so its error counts for more.
        errors = np.clip(np.log(ratios * self.strength) * (1 + self.scales**2), -1, 1)
        self.integrals = np.clip(self.integrals + _INTEGRAL_GAIN * errors, _MIN_INTEGRAL, self.max_integral)
        return np.sinh(np.clip(self.integrals + errors, _MIN_INTEGRAL, self.max_integral))


def _mean_by_scale(squares: np.ndarray) -> np.ndarray:
    return squares.sum(axis=0).reshape(-1, _FEATURES_PER_SCALE).mean(axis=1)
