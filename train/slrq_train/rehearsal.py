"""As much of `slrq train --check` or `slrq study --check` as this installation can do, offline.

`slrq submit` runs this in a process of its own when the job's image cannot run. It prints what
it could not check.
"""

import os
import sys

import click

from slrq.errors import SlrqError
from slrq_train import commands
from slrq_train.recipe import load_recipe

_OFFLINE = "HF_HUB_OFFLINE"


def rehearse(name: str, arguments: list[str]) -> str:
    """What was left unchecked."""
    command: click.Command = getattr(commands, name)
    context = command.make_context(name, arguments)
    for recipe in filter(None, [context.params["recipe"], *context.params.get("recipes", ())]):
        load_recipe(recipe)  # this needs none of the training libraries
    try:
        command.invoke(context)
    except ModuleNotFoundError as error:
        return f"the recipe's classes, back end and networks ({error.name} is not installed here)"
    except SlrqError as error:
        if _OFFLINE not in str(error.__cause__):  # weights that are not here may be in the image
            raise
    return "that the job has the recipe's weights"


if __name__ == "__main__":
    os.environ[_OFFLINE] = "1"
    try:
        print(rehearse(sys.argv[1], sys.argv[2:]))
    except SlrqError as error:
        sys.exit(f"Error: {error}")
