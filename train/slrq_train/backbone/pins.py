"""The weights that the built-in recipes and the study use, each fixed to one file.

All are timm's, on Hugging Face, under the Apache 2.0 licence.
"""

from typing import NamedTuple


class Pin(NamedTuple):
    revision: str
    sha256: str


PINS = {
    "efficientnet_b0.ra_in1k": Pin(
        "1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a",
        "d569899762ea9b1384ee07f4af64805cf8caa1c55f9253ebb1080dc40e87a2cd",
    ),
    "efficientnet_b3.ra2_in1k": Pin(
        "0366a75518620e0f2077789202073759f2d61393",
        "279d2a53898aa89dab43fd6bd7df9f706aea4cb9cf916223988bbcb8e5850469",
    ),
    "tf_efficientnet_b0.ns_jft_in1k": Pin(
        "625afb926af7ee851c12bdfef4520d7b2ba679d5",
        "ca6fd4de70b4777557e7deca534935b5db289946d55c98c0b589c9c399771510",
    ),
    "tf_efficientnet_b3.ns_jft_in1k": Pin(
        "c535b7f55accd867106cecfa1c96ac984b8348fe",
        "ee493f7a7d0e2611730f776deff1f63bd7f46870fbaecb63730cf09f7c9f8040",
    ),
    "vit_base_patch14_dinov2.lvd142m": Pin(
        "4685c99dabffe5affac90bd99dbffd25801ae58d",
        "55cbb5d887b336d430e649c277b85a1429e724871f9d02ac16203235886d8c7b",
    ),
    "vit_small_patch14_dinov2.lvd142m": Pin(
        "4610ca143709d58a633b6397a74412c2c3842454",
        "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
    ),
}
