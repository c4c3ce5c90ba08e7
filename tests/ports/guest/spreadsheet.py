"""Holds a file open as a spreadsheet does: `spreadsheet.py FILE none|read`, by what it shares."""

import _winapi
import sys

SHARING = {"none": 0, "read": 1}

access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
_winapi.CreateFile(sys.argv[1], access, SHARING[sys.argv[2]], 0, _winapi.OPEN_EXISTING, 0, 0)
print("ready", flush=True)
sys.stdin.read()
