"""slrq, but that it stops for good after three photos, in the midst of a run."""

import sys
from itertools import islice

from slrq.cli import main
from slrq.model import Model

stream = Model.stream


def stalling_stream(*arguments, **options):
    yield from islice(stream(*arguments, **options), 3)
    print("ready", flush=True)
    sys.stdin.read()


Model.stream = stalling_stream
main()
