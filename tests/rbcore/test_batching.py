import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rbcore.batching import BatchSize


def doubling(limit):
    def model(batch):
        if len(batch) > limit:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return [2 * item for item in batch]

    return model


@given(st.integers(0, 200), st.integers(1, 100), st.integers(1, 100))
def test_a_batch_halves_until_it_fits_and_no_item_is_lost(items, size, limit):
    batch = BatchSize(torch.device("cpu"), size, 1)
    results = [item for part in batch.map(doubling(limit), range(items)) for item in part]
    assert results == list(range(0, 2 * items, 2))
    assert batch.size == size if min(size, items) <= limit else limit // 2 <= batch.size <= limit


def test_one_item_that_does_not_fit_is_an_error():
    with pytest.raises(torch.OutOfMemoryError):
        list(BatchSize(torch.device("cpu"), 8, 1).map(doubling(0), range(9)))


def test_a_gpus_batch_follows_its_free_memory(monkeypatch):
    sizes = []
    for free in (2**20, 2**32, 2**33, 2**50):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device, free=free: (free, free))
        sizes.append(BatchSize(torch.device("cuda"), 4, 2**24).size)
    assert sizes == [1, 16, 32, 256]
