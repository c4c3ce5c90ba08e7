"""The root command. Subcommands live in the other packages, and load only when called."""

import logging
import os
import sys
from importlib import import_module
from typing import Any

import click

from slrq import __version__
from slrq.errors import SlrqError
from slrq.messages import for_terminal, log
from slrq.storage.files import cause_of
from slrq.storage.wildcards import expand_arguments

_COMMANDS = {
    "train": "slrq_train.commands",
    "diagnose": "slrq_infer.commands",
    "merge": "slrq_infer.commands",
    "report": "slrq_infer.commands",
    "evaluate": "slrq_infer.commands",
    "compare": "slrq_infer.commands",
    "suggest": "slrq_infer.commands",
    "survey": "slrq_infer.field_commands",
    "sort": "slrq_infer.field_commands",
    "inspect": "slrq_infer.commands",
    "study": "slrq_train.commands",
    "submit": "slrq_cluster.commands",
    "doctor": "slrq_cluster.commands",
}
_EXTRAS = {
    "train": (
        *("torch", "timm", "huggingface_hub", "sklearn", "scipy", "joblib", "cv2"),
        *("onnx", "onnx_ir", "onnxscript"),
    ),
    "study": ("matplotlib", "xgboost"),
    "qiskit": ("qiskit", "qiskit_machine_learning"),
    "cluster": ("spython",),
    "aer": ("qiskit_aer",),
    "ibm": ("qiskit_ibm_runtime",),
}


class _Root(click.Group):
    def main(self, args: Any = None, *more: Any, **options: Any) -> Any:
        if args is None and sys.platform == "win32":
            args = expand_arguments(sys.argv[1:])
        return super().main(args, *more, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(_COMMANDS[cmd_name]), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        """A user's mistake, or the machine's, ends in one message and status 1."""
        handler = logging.StreamHandler()
        handler.setFormatter(_Plain())
        log.handlers = [handler]
        log.propagate = False
        log.setLevel(logging.INFO)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except SlrqError as error:
            raise click.ClickException(for_terminal(str(error))) from error
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            cause = cause_of(error, error.filename)
            raise click.ClickException(for_terminal(where + cause)) from error
        except ModuleNotFoundError as error:
            package = (error.name or "").partition(".")[0]
            for extra, packages in _EXTRAS.items():
                if package in packages:
                    raise click.ClickException(
                        f"this needs the `{extra}` extra ({package} is missing). "
                        f"In a clone of slrq, run: pip install '.[{extra}]'"
                    ) from error
            raise
        finally:
            log.handlers = []
            log.propagate = True


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        lead = "Warning: " if record.levelno >= logging.WARNING else ""
        return for_terminal(lead + record.getMessage())


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="slrq")
def main() -> None:
    """Train on a few labelled leaf photos, then diagnose folders of them offline."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

    from slrq.photos.formats import claim_pillow  # here, so that `--help` does not wait for it

    claim_pillow()
