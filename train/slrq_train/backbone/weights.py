"""A timm backbone with its pretrained weights, from a file, the cache or the Hugging Face hub."""

import urllib.error
import urllib.request
from functools import cache
from pathlib import Path
from typing import Any

import timm
import torch
from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from torch import nn

from slrq.errors import SlrqError
from slrq.messages import first_line, log
from slrq.photos.walk import file_stamp
from slrq.storage.files import checksum, is_file
from slrq_train.backbone.pins import PINS
from slrq_train.recipe import BackboneSettings

_USUAL_FILE = "model.safetensors"
_SECONDS_TO_ANSWER = 5
_START_SEED = 0x5EED_1EAF  # one that no saved network is likely to have started from
_MOST_LAYERS_MISSING = 0.1  # a file may lack a head, which is not used


def weights_file(settings: BackboneSettings) -> Path:
    """The network is used only if the weights are not already on this machine."""
    if not timm.is_model(settings.name):
        raise SlrqError(f"{settings.name!r} is not the name of a timm backbone")
    if settings.weights:
        if not is_file(settings.weights):
            raise SlrqError(f"{settings.weights}: no such weights file")
        return Path(settings.weights)
    path = _cached(settings.name) or _download(settings.name)
    pin = PINS.get(settings.name)
    if pin and _sha256(path) != pin.sha256:
        raise SlrqError(
            f"{path.resolve()}: not the weights of {settings.name} that slrq was tested with, or "
            "damaged. Delete it, and it is downloaded again"
        )
    return path


def weights_source(settings: BackboneSettings) -> str:
    """Which weights these are, in words that hold no path of the user's."""
    path = weights_file(settings)
    if settings.weights:
        return f"{path.name}, sha256 {_sha256(path)}"
    repository, file = _hub_source(settings.name)
    revision = path.parents[len(Path(file).parts) - 1].name  # the cache's folder for it
    return f"{repository} at {revision}, sha256 {_sha256(path)}"


def is_cached(settings: BackboneSettings) -> bool:
    return _cached(settings.name) is not None


def load_pretrained(settings: BackboneSettings, drop_path: float) -> nn.Module:
    """`drop_path` is the rate of stochastic depth, for the architectures that have it."""
    file = weights_file(settings)
    untrained, options = _build_untrained(settings, drop_path)
    try:
        net = _create(
            settings.name, pretrained=True, pretrained_cfg_overlay={"file": str(file)}, **options
        )
    except Exception as error:  # each architecture and file format fails in its own way
        raise SlrqError(
            f"{file}: cannot be loaded as {settings.name}: {first_line(error)}"
        ) from error
    missing = _share_left_random(net, untrained)
    if missing > _MOST_LAYERS_MISSING:
        raise SlrqError(
            f"{file}: cannot be loaded as {settings.name}: it lacks {missing:.0%} of the layers. "
            "Set `name` under [backbone] to the network that these weights are for"
        )
    return net


def _build_untrained(
    settings: BackboneSettings, drop_path: float
) -> tuple[nn.Module, dict[str, Any]]:
    """The architecture, and the options that it took. Only building it tells which it takes."""
    options: dict[str, Any] = {"num_classes": 0}
    if drop_path:
        options["drop_path_rate"] = drop_path
    try:
        if timm.models.get_pretrained_cfg_value(settings.name, "fixed_input_size"):
            options["img_size"] = settings.size
        return _create(settings.name, **options), options
    except Exception as error:  # each architecture fails in its own way
        if drop_path:
            return _build_untrained(settings, drop_path=0)
        raise SlrqError(
            f"timm cannot build {settings.name} for {settings.size} pixels: {first_line(error)}"
        ) from error


def _create(name: str, **options: Any) -> nn.Module:
    """Always from the same random start."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(_START_SEED)
        return timm.create_model(name, **options)


def _share_left_random(net: nn.Module, untrained: nn.Module) -> float:
    """Without its classifier, timm loads whatever part of a file fits, even none of it."""
    unchanged = [
        torch.equal(layer.weight, start.weight)
        for layer, start in zip(net.modules(), untrained.modules(), strict=True)
        if isinstance(start, nn.Conv2d | nn.Linear) and start.weight.any()
    ]
    return sum(unchanged) / len(unchanged)


def _sha256(path: Path) -> str:
    return _digest(path, file_stamp(str(path)))


@cache
def _digest(path: Path, stamp: str) -> str:
    """Once for each `stamp` of a file."""
    return checksum(path)


def _revision(name: str) -> str | None:
    return PINS[name].revision if name in PINS else None


def _cached(name: str) -> Path | None:
    found = try_to_load_from_cache(*_hub_source(name), revision=_revision(name))
    return Path(found) if isinstance(found, str) else None


def _download(name: str) -> Path:
    repository, file = _hub_source(name)
    try:
        _check_reachable()
        log.info("Downloading the weights of %s", name)
        return Path(hf_hub_download(repository, file, revision=_revision(name)))
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise SlrqError(
            f"the weights of {name} are not on this machine and cannot be downloaded "
            f"({first_line(error)}). Fetch {file} of {repository} from "
            "Hugging Face, and name it as `weights` under [backbone] in a recipe"
        ) from error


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
