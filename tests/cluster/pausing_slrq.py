"""slrq, but its first two starts as a job each stand still in one step until a signal comes."""

import itertools
import os
import signal
from pathlib import Path

from torch.optim.optimizer import register_optimizer_step_post_hook

from slrq.cli import main

RESTARTS = int(os.environ.get("SLURM_RESTART_COUNT", 0))
PAUSED_STEP = {0: 1, 1: 120}.get(RESTARTS)  # in the folds, then in the final network
steps = itertools.count(1)


def pause(*_):
    if next(steps) == PAUSED_STEP:
        reader, writer = os.pipe2(0)
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer)
        Path(f"paused-{RESTARTS}").touch()
        os.read(reader, 1)


register_optimizer_step_post_hook(pause)
main()
