"""The error that users see."""


class SlrqError(ValueError):
    """A job cannot be done. The message names the file and the cause, and needs no traceback."""
