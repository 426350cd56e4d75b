import pytest

import ycbb
from tests.running import succeeds
from ycbb.sample.scenes import generated_predictions


@pytest.fixture
def submission(sample):
    def make(name, error, *options, seed=0):
        reference = ycbb.load(sample / "reference.json")
        ycbb.save(generated_predictions(reference, error, seed), "p.json")
        succeeds("submit", "p.json", "--reference", sample / "public.json", "-o", name, *options)
        return name

    return make
