import os
import sys

import torch
from support import ROOT, shell

from slrq_train.device import configured, repeatable_gradients

WITHOUT_QISKIT = "import sys, pytest; sys.modules['qiskit'] = None; sys.exit(pytest.main())"


def test_the_cards_tests_pass_on_a_stand_in_with_no_qiskit(tmp_path):
    """In a process of its own, since the stand-in cannot be taken out of torch again."""
    inherited = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    call = ["-q", "-m", "gpu", "tests/gpu", "-p", "no:cacheprovider", f"--basetemp={tmp_path}"]
    env = inherited | {"SLRQ_STANDIN_GPU": "1"}
    done = shell(sys.executable, "-c", WITHOUT_QISKIT, *call, cwd=ROOT, env=env)
    assert " passed, 2 skipped" in done.stdout


def test_no_fused_attention_is_trained_on_a_gpu():
    cuda = torch.backends.cuda
    fused = (cuda.flash_sdp_enabled, cuda.mem_efficient_sdp_enabled, cuda.cudnn_sdp_enabled)
    with repeatable_gradients("cuda"):
        assert not any(enabled() for enabled in fused)
    assert cuda.flash_sdp_enabled()


def test_a_program_that_trains_gets_its_own_settings_back():
    def settings():
        deterministic = torch.are_deterministic_algorithms_enabled()
        return (
            torch.get_num_threads(),
            deterministic,
            torch.backends.cudnn.allow_tf32,
            {**os.environ},
        )

    before = settings()
    with configured("cuda"):
        assert settings() != before
    assert settings() == before
