"""The column that marks the rows which repbias made up, so that they never count as coverage."""

import numpy as np
import pandas as pd

SYNTHETIC = "synthetic"
_METHODS = ("smote", "counterfactual", "rules")


def with_synthetic_rows(real: pd.DataFrame, new: pd.DataFrame, method: str) -> pd.DataFrame:
    """Both, with a column that is missing for a real row and names the method for a new one."""
    return pd.concat([real, new.assign(**{SYNTHETIC: method})], ignore_index=True).astype({SYNTHETIC: "str"})


def is_synthetic(frame: pd.DataFrame) -> np.ndarray:
    """A mask of the marked rows. A user's own column of that name, with other values, marks none."""
    if SYNTHETIC in frame and frame[SYNTHETIC].dropna().isin(_METHODS).all():
        return frame[SYNTHETIC].notna().to_numpy()
    return np.zeros(len(frame), bool)
