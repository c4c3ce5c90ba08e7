import copy
import re

import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from safetensors.torch import save_file

from slrq.backbone import Backbone
from slrq.errors import SlrqError
from slrq.labels.dataset import labelled_photos
from slrq_train.backbone.augment import augment
from slrq_train.backbone.dropout import seed_dropout
from slrq_train.backbone.embed import embed, over_batches, pixel_batches
from slrq_train.backbone.finetune import Course, TrainingSet, average_weights, fine_tune
from slrq_train.backbone.fuse_batchnorm import fuse_batchnorm
from slrq_train.backbone.graph import Exporter
from slrq_train.backbone.network import Network
from slrq_train.backbone.views import Views
from slrq_train.data.labelled import load_labelled
from slrq_train.recipe import AdaptSettings, BackboneSettings, load_recipe
from slrq_train.run import FINAL, Run, Stage
from slrq_train.synthetic import leaf
from slrq_train.views import share_views, stretch


@pytest.fixture(scope="module")
def labelled(leaves):
    return load_labelled(labelled_photos([leaves / "train"]), 64, 2, np.random.default_rng(0))


def tuned(start, labelled, stage=FINAL):
    settings = AdaptSettings(steps=3, windows=1)
    start.freeze(1)
    views = share_views(start, labelled.photos, settings, 1, Run(), FINAL)
    sets = [TrainingSet.of(labelled, views.windows, np.arange(len(labelled)), batch=2)]
    course = Course(start, sets, 3, stage)
    return fine_tune([course], labelled.class_maps, settings, Run(), stage)[0]


@pytest.mark.parametrize(
    ("name", "embedding"),
    [("efficientnet_b3", "stages"), ("test_vit", "all"), ("resnet10t", "symptoms")],
)
def test_other_backbones_learn_past_their_frozen_stages_and_export(
    name, embedding, labelled, tmp_path
):
    save_file(timm.create_model(name).state_dict(), tmp_path / "w.safetensors")
    settings = BackboneSettings(name, str(tmp_path / "w.safetensors"), 128, embedding)
    start = Network(settings, symptoms=3, adaptable=True)
    exporter = Exporter(start)
    network = tuned(start, labelled)

    weights = zip(start.trunk.parameters(), network.trunk.parameters(), strict=True)
    moved = [not torch.equal(old, new) for old, new in weights]
    assert not any(moved[:3])
    assert sum(moved) > len(moved) / 4
    assert all(map(torch.equal, start.buffers(), network.buffers(), strict=True))

    exported = Backbone(name, 128, labelled.map_names, exporter.graph(network))
    expected = over_batches(
        network, pixel_batches(labelled.photos, 128, "cpu", np.arange(1)), "cpu"
    )
    for ours, theirs in zip(exported(labelled.photos.pixels(128)[0]), expected, strict=True):
        np.testing.assert_allclose(ours, theirs[0], rtol=1e-2, atol=1e-3)


def with_random_weights(name, folder):
    """The recipe of a user who changes only the backbone."""
    save_file(timm.create_model(name, num_classes=0).state_dict(), folder / "w.safetensors")
    return recipe_of(folder, f"[backbone]\nname = '{name}'\nweights = 'w.safetensors'\nsize = 64")


def recipe_of(folder, text):
    (folder / "mine.toml").write_text(text)
    return load_recipe(folder / "mine.toml")


@pytest.mark.parametrize(
    ("name", "side"),
    [
        ("tinynet_e", 4),  # seven stages, so `fine` acts
        ("mobilenetv2_035", 4),
        ("tf_efficientnetv2_b0", 2),
        ("mixnet_s", 2),
        ("densenet121", 2),
        ("ghostnet_050", 2),
        ("repvit_m0_9", 2),
        ("efficientvit_b0", 2),
        ("dla46_c", 2),
        ("mobilenetv3_small_050", 2),
        ("regnetx_002", 2),
        ("test_convnext", 2),
        ("test_vit", 4),
    ],
)
def test_the_default_recipe_takes_a_backbone_of_any_family(name, side, tmp_path):
    recipe = with_random_weights(name, tmp_path)
    network = Network(recipe.backbone, symptoms=3, adaptable=True)
    network.freeze(recipe.adapt.frozen_stages)
    embedding, _, maps = network(torch.rand(1, 3, 64, 64) * 255)
    assert embedding.isfinite().all()
    assert maps.shape == (1, 3, side, side)


def test_stochastic_depth_is_kept_where_the_architecture_has_it(tmp_path):
    network = Network(with_random_weights("test_vit", tmp_path).backbone, 3, adaptable=True)
    pixels = torch.full((1, 3, network.size, network.size), 200.0)

    def last_map(seed):
        seed_dropout(network, np.random.default_rng(seed))
        return network.trunk(pixels)[1]

    assert torch.equal(last_map(0), last_map(1))
    network.train()
    assert torch.equal(last_map(0), last_map(0))
    assert any(not torch.equal(last_map(0), last_map(seed)) for seed in range(1, 10))


def test_one_trace_serves_other_weights_of_its_architecture(labelled, tmp_path):
    for _ in range(2):
        settings = with_random_weights("test_resnet", tmp_path).backbone
        network = Network(settings, symptoms=3, adaptable=True)
        exported = Backbone("", settings.size, [], Exporter(network).graph(network))
        expected = embed(network, labelled.photos, np.arange(1)).embeddings[0]
        found = exported(labelled.photos.pixels(settings.size)[0]).embedding
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4)


def test_the_weights_file_is_blamed_only_for_its_own_faults(tmp_path):
    settings = with_random_weights("mobilenetv2_035", tmp_path).backbone
    for other in ("ghostnet_050", "test_resnet"):
        with pytest.raises(SlrqError, match=rf"w\.safetensors: cannot be loaded as {other}"):
            Network(replace(settings, name=other), 3, adaptable=True)
    with pytest.raises(SlrqError, match=r"^timm cannot build test_vit\.absent"):
        Network(replace(settings, name="test_vit.absent"), 3, adaptable=True)


@pytest.mark.parametrize("base", ["standard", "thorough"])
def test_freezing_an_adapted_recipe_is_refused_with_the_lines_that_mend_it(base, tmp_path):
    text = f"base = '{base}'\n[adapt]\nsteps = 0\n"
    with pytest.raises(SlrqError) as refusal:
        recipe_of(tmp_path, text)
    for line, section in re.findall(r"(\w+ = \S+) under (\[\w+\])", str(refusal.value)):
        text += f"{section}\n{line}\n"
    mended = recipe_of(tmp_path, text)
    assert mended.adapt.frozen


@pytest.mark.parametrize("frozen_stages", [0, 2, 9])
def test_shared_views_embed_as_the_whole_network_does(labelled, tiny_recipe, frozen_stages):
    network = Network(load_recipe(tiny_recipe).backbone, symptoms=3, adaptable=True)
    expected = embed(network, labelled.photos).embeddings
    network.freeze(frozen_stages)
    found = Views(network, labelled.photos, each=2).embed(network, np.array([4, 1])).embeddings
    np.testing.assert_allclose(found, expected[[4, 1, 4, 1]], rtol=1e-2, atol=1e-3)


def test_a_stages_key_seeds_it_and_its_label_does_not(labelled, tiny_recipe):
    start = Network(load_recipe(tiny_recipe).backbone, symptoms=3, adaptable=True)
    first, reworded, other = (
        tuned(start, labelled, stage)
        for stage in (Stage("a", "x"), Stage("a", "y"), Stage("b", "x"))
    )
    assert torch.equal(first.symptom_conv.weight, reworded.symptom_conv.weight)
    assert not torch.equal(first.symptom_conv.weight, other.symptom_conv.weight)

    mean = average_weights([first, other])
    for each, a, b in zip(mean.parameters(), first.parameters(), other.parameters(), strict=True):
        torch.testing.assert_close(each, (a + b) / 2)


@pytest.mark.parametrize(("photos", "steps"), [(10, 100), (50, 100), (200, 200), (50_000, 1000)])
def test_steps_grow_as_the_root_of_the_photos_up_to_tenfold(photos, steps):
    assert stretch(100, photos) == steps


@pytest.mark.parametrize("name", ["efficientnet_b0", "efficientnetv2_rw_t", "mixnet_s"])
def test_fusing_the_norms_changes_no_output(name):
    torch.manual_seed(0)
    net = timm.create_model(name, bn_momentum=1.0)
    x = torch.randn(4, 3, 64, 64)
    net(x)  # gives every norm statistics of its own
    folded = copy.deepcopy(net.eval())
    fuse_batchnorm(folded)
    assert folded.state_dict().keys() != net.state_dict().keys()
    torch.testing.assert_close(folded(x), net(x), rtol=1e-2, atol=1e-2)


def test_evidence_lies_where_the_pretrained_network_puts_it():
    pixels = torch.tensor(np.array(leaf("rust", np.random.default_rng(0), 256)))
    pixels = pixels.permute(2, 0, 1)[None].float()
    settings = load_recipe("standard").backbone
    network = Network(settings, symptoms=3, adaptable=True)
    torch.manual_seed(0)
    torch.nn.init.normal_(network.symptom_conv.weight)
    frozen = Network(settings, symptoms=3)
    _, untouched = frozen.trunk(frozen.early(pixels).maps)
    ours, theirs = (
        maps.detach()[..., 2:-2, 2:-2].ravel()
        for maps in (network(pixels)[2], network.symptom_conv(untouched))
    )
    assert np.corrcoef(ours, theirs)[0, 1] > 0.9


def test_a_frozen_networks_evidence_is_on_the_side_of_the_lesions(model):
    found = []
    for seed in range(20):
        picture, spotted = (
            np.array(leaf(name, np.random.default_rng(seed), 128)) for name in ("healthy", "mildew")
        )
        on_left = seed % 2 == 0
        half = np.s_[:, :64] if on_left else np.s_[:, 64:]
        picture[half] = spotted[half]
        mildew = model.embed(picture).maps[model.backbone.map_names.index("mildew")]
        left, right = np.hsplit(mildew, 2)
        found.append((left.mean() > right.mean()) == on_left)
    assert np.mean(found) >= 0.8


@given(st.integers(0, 2**32), st.integers(8, 40))
def test_a_view_is_a_picture_that_depends_on_its_seed_alone(seed, side):
    photos = torch.linspace(0, 255, 2 * 3 * 40 * 40).view(2, 3, 40, 40)
    before = photos.clone()
    first, again, other = (
        augment(photos, np.random.default_rng(seed + k), side) for k in (0, 0, 1)
    )
    assert first.shape == (2, 3, side, side)
    assert 0 <= first.min() < first.max() <= 255
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert torch.equal(photos, before)
