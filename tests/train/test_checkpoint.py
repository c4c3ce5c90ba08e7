import signal

import pytest

from slrq_train.checkpoint import Stopped
from slrq_train.network import adapt
from slrq_train.pipeline import train


def test_a_run_stopped_twice_ends_with_the_unbroken_runs_model(
    leaves, tiny_recipe, tiny_model_file, tmp_path, monkeypatch
):
    steps, augmented = [], adapt.augmented

    def counted(*arguments):
        steps.append(None)
        if len(steps) in (100, 300):
            signal.raise_signal(signal.SIGTERM)
        return augmented(*arguments)

    def run():
        out, kept = tmp_path / "m.slrq", tmp_path / "kept"
        train([leaves / "train"], out, recipe=tiny_recipe, device="cpu", checkpoints=kept)

    monkeypatch.setattr(adapt, "augmented", counted)
    for _ in range(2):
        with pytest.raises(Stopped):
            run()
    run()
    assert len(steps) == 4 * 80
    assert (tmp_path / "m.slrq").read_bytes() == tiny_model_file.read_bytes()
    assert not (tmp_path / "kept").exists()
