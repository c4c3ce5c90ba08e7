"""A timm backbone with its pretrained weights, from a file, the cache or the Hugging Face hub."""

import urllib.error
import urllib.request
from pathlib import Path

import timm
from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from torch import nn

from slrq.errors import SlrqError
from slrq.messages import log
from slrq_train.recipe import BackboneSettings

_USUAL_FILE = "model.safetensors"
_SECONDS_TO_ANSWER = 5


def weights_file(settings: BackboneSettings) -> Path:
    """The network is used only if the weights are not already on this machine."""
    if not timm.is_model(settings.name):
        raise SlrqError(f"{settings.name!r} is not the name of a timm backbone")
    if settings.weights:
        if not Path(settings.weights).is_file():
            raise SlrqError(f"{settings.weights}: no such weights file")
        return Path(settings.weights)
    repository, file = _hub_source(settings.name)
    cached = try_to_load_from_cache(repository, file)
    if isinstance(cached, str):
        return Path(cached)
    try:
        _check_reachable()
        log.info("Downloading the weights of %s", settings.name)
        return Path(hf_hub_download(repository, file))
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise SlrqError(
            f"the weights of {settings.name} are not on this machine and cannot be downloaded "
            f"({str(error).strip().splitlines()[0]}). Fetch {file} of {repository} from "
            "Hugging Face, and name it as `weights` under [backbone] in a recipe"
        ) from error


def is_cached(settings: BackboneSettings) -> bool:
    return isinstance(try_to_load_from_cache(*_hub_source(settings.name)), str)


def load_pretrained(settings: BackboneSettings, drop_path: float) -> nn.Module:
    file = weights_file(settings)
    options = {"drop_path_rate": drop_path} if drop_path else {}
    if timm.models.get_pretrained_cfg_value(settings.name, "fixed_input_size"):
        options["img_size"] = settings.size
    try:
        return timm.create_model(
            settings.name,
            pretrained=True,
            pretrained_cfg_overlay={"file": str(file)},
            num_classes=0,
            **options,
        )
    except Exception as error:  # each architecture and file format fails in its own way
        cause = str(error).strip().partition("\n")[0]
        raise SlrqError(f"{file}: cannot be loaded as {settings.name}: {cause}") from error


def _hub_source(name: str) -> tuple[str, str]:
    """The repository of a backbone's weights, and their file in it."""
    try:
        config = timm.models.get_pretrained_cfg(name)
    except RuntimeError:  # a known architecture with an unknown tag
        config = None
    if not (config and config.hf_hub_id):
        raise SlrqError(
            f"timm has no pretrained weights named {name!r}; choose another backbone, or name a "
            "file as `weights`"
        )
    return config.hf_hub_id, config.hf_hub_filename or _USUAL_FILE


def _check_reachable() -> None:
    """The hub's client retries for minutes where there is no network."""
    if constants.HF_HUB_OFFLINE:
        raise OSError("the hub is switched off by HF_HUB_OFFLINE")
    request = urllib.request.Request(constants.ENDPOINT, method="HEAD")
    try:
        urllib.request.urlopen(request, timeout=_SECONDS_TO_ANSWER).close()
    except urllib.error.HTTPError:
        return  # any answer will do
