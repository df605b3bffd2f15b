"""Converts a user's tensors, arrays and lists to numpy, scipy and pandas, without importing torch."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.errors import InputError, first_line


def checked_edge_index(edge_index: Any, num_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """The sources and targets of an `edge_index`. They are checked, since the kernels do not check bounds."""
    pairs = np.asarray(to_numpy(edge_index))
    if pairs.ndim != 2 or len(pairs) != 2 or (pairs.size and pairs.dtype.kind not in "iu"):
        raise InputError(
            f"edge_index has shape {list(pairs.shape)} and type {pairs.dtype}.",
            "Give whole numbers of shape [2, edges].",
        )
    if pairs.size and not 0 <= pairs.min() <= pairs.max() < num_nodes:
        raise InputError(
            f"edge_index runs from {pairs.min()} to {pairs.max()}, but the graph has {num_nodes:,} nodes.",
            "Number the nodes from 0, in the graph's order.",
        )
    return pairs[0].astype(np.int32), pairs[1].astype(np.int32)


def to_numpy(value: Any) -> Any:
    """A tensor as a dense array on the CPU. Any other value is returned as it is."""
    if not hasattr(value, "detach"):
        return value
    value = value.detach().cpu().to_dense()
    return (value.float() if value.is_floating_point() and value.itemsize < 4 else value).numpy()


def to_scipy(value: Any) -> sparse.csr_array:
    """A matrix of torch, torch_sparse, numpy or scipy as a CSR array, without making it dense on the way."""
    if hasattr(value, "to_scipy"):
        return sparse.csr_array(value.to_scipy(layout="csr"))
    if sparse.issparse(value):
        return sparse.csr_array(value)
    if value.ndim != 2:
        raise InputError(f"A matrix of the Data has shape {list(value.shape)}.", "Give one number for each entry.")
    if not is_sparse(value):
        return sparse.csr_array(to_numpy(value))
    entries = value.detach().cpu().to_sparse_coo().coalesce()
    return sparse.csr_array((to_numpy(entries.values()), tuple(entries.indices().numpy())), shape=tuple(value.shape))


def is_sparse(value: Any) -> bool:
    return sparse.issparse(value) or hasattr(value, "to_scipy") or "sparse" in str(getattr(value, "layout", ""))


def node_column(value: Any, num_nodes: int) -> pd.Series | None:
    """The value as a column with a cell for each of `num_nodes` nodes, or None if it has another shape."""
    if is_sparse(value) and tuple(getattr(value, "shape", ())) not in ((num_nodes,), (num_nodes, 1)):
        return None
    value = to_numpy(value)
    if isinstance(value, np.ndarray):
        value = value.ravel() if value.shape in ((num_nodes,), (num_nodes, 1)) else None
    if not isinstance(value, np.ndarray | list | tuple | pd.Series | pd.Categorical) or len(value) != num_nodes:
        return None
    if len(value) and hasattr(next(iter(value)), "detach"):
        value = [tensor.tolist() for tensor in value]
    cells = pd.Series(value).reset_index(drop=True)
    # PyG marks an unknown class with -1. Without a class 0, that is the other of -1 and 1.
    whole = cells.dtype.kind in "if" and (cells.dropna() % 1 == 0).all()
    return cells.astype("Int64").mask(cells == -1) if whole and cells.min() == -1 and (cells == 0).any() else cells


def to_floats(values: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"The graph's {name!r} is not all numbers: {first_line(error)}.", "Mend it.") from error


def to_matrix(vectors: Any, name: str) -> np.ndarray:
    """A tensor, an array or a DataFrame as a float32 matrix. `name` says what the vectors are, in the plural."""
    try:
        if vectors is None or np.iscomplexobj(array := to_numpy(vectors)):
            raise TypeError("they are None" if vectors is None else "they are complex")
        with np.errstate(over="ignore"):  # the callers refuse what is not finite
            matrix = np.asarray(array, np.float32)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} are not a matrix: {first_line(error)}.", "Give an array of numbers.") from error
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"{name} have shape {list(matrix.shape)}.", "Give an array with a row for each node.")
    return matrix


def to_finite_matrix(vectors: Any, rows: int, name: str) -> np.ndarray:
    """`to_matrix`, for vectors that must be finite and have this number of rows."""
    matrix = to_matrix(vectors, name)
    if len(matrix) != rows:
        raise InputError(f"{name} have shape {list(matrix.shape)}.", f"Give a row for each of the {rows:,} nodes.")
    if not (is_finite := np.isfinite(matrix).all(axis=1)).all():
        raise InputError(f"{name} have a value that is not finite, in row {is_finite.argmin()}.", "Mend that row.")
    return matrix
