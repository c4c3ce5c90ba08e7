import copy

import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

from slrq.backbone import Backbone
from slrq_train.network import trunk
from slrq_train.network.augment import augmented
from slrq_train.network.embed import embed
from slrq_train.network.folding import fold_norms
from slrq_train.network.graph import onnx_graph
from slrq_train.network.network import Network
from slrq_train.recipe import AdaptSettings, BackboneSettings, load_recipe
from slrq_train.synthetic import leaf


@pytest.mark.parametrize("embedding", ["stages", "all"])
@pytest.mark.parametrize("name", ["efficientnet_b3", "test_vit", "resnet10t"])
def test_any_timm_backbone_trains_and_exports_at_any_size(name, embedding, tmp_path):
    save_file(timm.create_model(name).state_dict(), weights := tmp_path / "w.safetensors")
    settings = BackboneSettings(name, str(weights), 128, embedding)
    network, rng = Network(settings, AdaptSettings(steps=1), symptoms=3), np.random.default_rng(0)
    statistics = [buffer.clone() for buffer in network.buffers()]
    views = augmented(255 * torch.rand(2, 3, 128, 128), rng, network.window)
    network.train().symptom_scores(views).sum().backward()
    assert 0 < sum(p.grad is not None for p in network.parameters()) < len([*network.parameters()])
    assert all(map(torch.equal, statistics, network.buffers()))

    pixels = rng.integers(0, 256, (1, 128, 128, 3), np.uint8)
    exported = Backbone(name, 128, ["a", "b", "c"], onnx_graph(network))(pixels[0])
    expected = embed(network.eval(), pixels, np.arange(1)).embedding[0]
    np.testing.assert_allclose(exported.embedding, expected, rtol=1e-2, atol=1e-3)
    assert len(exported.maps) == 3
    assert 0 < sum(p.requires_grad for p in network.parameters()) < len(list(network.parameters()))


@pytest.mark.parametrize("name", ["efficientnet_b0", "efficientnetv2_rw_t", "mixnet_s"])
def test_folding_the_norms_changes_no_output(name):
    torch.manual_seed(0)
    net, x = timm.create_model(name, bn_momentum=1.0), torch.randn(4, 3, 64, 64)
    net(x)  # gives every norm statistics of its own
    fold_norms(folded := copy.deepcopy(net.eval()))
    assert folded.state_dict().keys() != net.state_dict().keys()
    torch.testing.assert_close(folded(x), net(x), rtol=1e-2, atol=1e-2)


def test_evidence_lies_where_the_pretrained_network_puts_it(monkeypatch):
    def maps(network):
        torch.manual_seed(0)
        torch.nn.init.normal_(network.head.weight)
        pixels = torch.tensor(np.array(leaf("rust", np.random.default_rng(0), 256)))
        return network(pixels.permute(2, 0, 1)[None].float())[2].detach()[..., 2:-2, 2:-2].ravel()

    recipe = load_recipe("standard")
    ours = maps(Network(recipe.backbone, recipe.adapt, 3))
    monkeypatch.setattr(trunk, "fold_norms", lambda net: None)
    plain = Network(recipe.backbone, recipe.adapt, 3)
    plain.trunk.moved = False
    assert np.corrcoef(ours, maps(plain))[0, 1] > 0.9


@given(st.integers(0, 2**32), st.integers(8, 40))
def test_a_view_is_a_picture_that_depends_on_its_seed_alone(seed, side):
    photos = torch.linspace(0, 255, 2 * 3 * 40 * 40).view(2, 3, 40, 40)
    before = photos.clone()
    first, again, other = (
        augmented(photos, np.random.default_rng(seed + k), side) for k in (0, 0, 1)
    )
    assert first.shape == (2, 3, side, side)
    assert 0 <= first.min() < first.max() <= 255
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert torch.equal(photos, before)
