import pytest
import torch

from ycbb.baselines.features import feature_bank
from ycbb.baselines.features.store import Store
from ycbb.baselines.hardware import Hardware


@pytest.mark.parametrize("stream", [False, True])
def test_batches_of_any_size_and_precision_hold_their_own_rows(store, stream, monkeypatch):
    split = Store(store).split("training")
    stored = torch.tensor(split.array("features"))
    monkeypatch.setattr(feature_bank, "_CACHED_BYTES", 4 * stored[0].nbytes)
    bank = feature_bank.FeatureBank(split, Hardware(torch.device("cpu")), stream=stream)
    generator = torch.Generator().manual_seed(0)
    shapes = (3,), (7, 5), (1,), (2, 9)
    requests = [torch.randint(len(stored), shape, generator=generator) for shape in shapes]
    for dtype in (torch.float32, torch.bfloat16):
        for rows, batch in zip(requests, bank.fetch(requests, dtype), strict=True):
            torch.testing.assert_close(batch, stored[rows].to(dtype), rtol=0, atol=0)
