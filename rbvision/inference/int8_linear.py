"""A linear layer that multiplies in 8-bit integers, for CPUs with VNNI: twice as fast as bfloat16.

Each row of the input and of the weight has its own scale, so a result does not depend on the rest of its batch. A few
of a transformer's channels are far larger than the others and would take up the whole range. So both sides are first
rotated by a Hadamard matrix, which spreads those channels out and leaves the product as it is (Ashkboos et al. 2024).
"""

import numba
import numpy as np
import torch
from torch import Tensor

HADAMARD_SIZE = 32

_f32 = np.float32
_compiled = numba.njit(nogil=True, cache=True, fastmath=True, error_model="numpy")


def cpu_has_int8() -> bool:
    """Without AVX-512 VNNI, torch multiplies integers in a plain loop."""
    return torch.backends.mkldnn.is_available() and torch.cpu._is_vnni_supported()


class Int8Linear:
    """`weight` is [outputs, inputs], where the inputs are a multiple of HADAMARD_SIZE. `gelu` adds that activation."""

    def __init__(self, weight: Tensor, bias: Tensor, gelu: bool = False) -> None:
        codes, scales = _quantized(weight)
        self._weight, self._scales = codes.T, scales / _f32(HADAMARD_SIZE)
        self._bias, self._gelu = bias.numpy(), gelu

    def __call__(self, inputs: Tensor) -> Tensor:
        codes, scales = _quantized(inputs.flatten(0, -2))
        products = torch._int_mm(codes, self._weight)
        outputs = products.view(torch.float32)  # in place, to stay in the processor's cache
        _dequantize(products.numpy(), scales, self._scales, self._bias, self._gelu, outputs.numpy())
        return outputs.view(*inputs.shape[:-1], -1)


def _quantized(rows: Tensor) -> tuple[Tensor, np.ndarray]:
    codes, scales = torch.empty(rows.shape, dtype=torch.int8), np.empty(len(rows), _f32)
    _rotate_and_quantize(rows.contiguous().numpy(), codes.numpy(), scales, *np.empty((2, rows.shape[1]), _f32))
    return codes, scales


@_compiled
def _rotate_and_quantize(
    rows: np.ndarray, codes: np.ndarray, scales: np.ndarray, first: np.ndarray, second: np.ndarray
) -> None:
    """The fast Walsh–Hadamard transform of evenly spaced channels of each row, with two rows of scratch."""
    for index in range(len(rows)):
        _butterflies(rows[index], first)
        for _ in range(2):  # five rounds in all make the size 32
            _butterflies(first, second)
            _butterflies(second, first)
        # The bits of non-negative floats sort as the floats do, and the integer maximum is vectorised.
        bits, largest = first.view(np.int32), np.int32(1 << 24)
        for column in range(len(bits)):
            largest = max(largest, np.int32(bits[column] & 0x7FFFFFFF))
        scales[index] = np.int32(largest).view(_f32) / _f32(127)
        factor, row_codes = _f32(1) / scales[index], codes[index]
        for column in range(len(first)):
            row_codes[column] = np.int32(np.rint(first[column] * factor))


@_compiled
def _butterflies(source: np.ndarray, target: np.ndarray) -> None:
    """One round in Pease's form, in which every round is the same: it interleaves two halves' sums and differences."""
    half = len(source) // 2
    for column in range(half):
        low, high = source[column], source[half + column]
        target[2 * column], target[2 * column + 1] = low + high, low - high


@_compiled
def _dequantize(
    products: np.ndarray, row_scales: np.ndarray, scales: np.ndarray, bias: np.ndarray, gelu: bool, outputs: np.ndarray
) -> None:
    scratch = np.empty(len(bias), _f32)
    for index in range(len(products)):
        row, output, row_scale = products[index], outputs[index], row_scales[index]
        for column in range(len(row)):
            scratch[column] = _f32(row[column]) * row_scale * scales[column] + bias[column]
        if gelu:
            for column in range(len(row)):
                output[column] = _gelu(scratch[column])
        else:
            for column in range(len(row)):
                output[column] = scratch[column]


@_compiled
def _gelu(x: np.float32) -> np.float32:
    """GELU in its tanh form. tanh is Lambert's continued fraction, which is within 1e-4 and can be vectorised."""
    u = min(max(x * (_f32(0.7978846) + _f32(0.0356774) * x * x), _f32(-4.9718)), _f32(4.9718))
    s = u * u
    numerator = u * (_f32(135135) + s * (_f32(17325) + s * (_f32(378) + s)))
    denominator = _f32(135135) + s * (_f32(62370) + s * (_f32(3150) + s * _f32(28)))
    return _f32(0.5) * x * (_f32(1) + numerator / denominator)
