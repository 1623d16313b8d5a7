import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoModel
from transformers.utils import logging

from volclass.ash.grains import decode_grain
from volclass.ash.masks import input_image
from volclass.demo.particles import write_particles
from volclass.learn.examples import Inputs
from volclass.learn.settings import UNNORMALISED, VitSettings
from volclass.learn.vision import fine_tuning
from volclass.learn.vision.embedding import Embedder
from volclass.learn.vision.exporting import export_graph
from volclass.learn.vision.fine_tuning import augment
from volclass.learn.vision.images import Images, pack_image
from volclass.learn.vision.linear_probe import Head
from volclass.learn.vision.network import Network, native_precision
from volclass.learn.vision.recipe import Recipe
from volclass.learn.vision.weights import MissingWeights, local_weights

LABELS = np.arange(24) % 2
EVERYTHING = np.arange(24)


def discs():
    """Reddish and bluish speckled discs."""
    rng = np.random.default_rng(0)
    images = rng.integers(0, 100, (24, 32, 32, 4), dtype=np.uint8)
    images[EVERYTHING, :, :, 2 * LABELS] += 120
    images[..., 3] = 255
    return images * (np.hypot(*np.mgrid[-15.5:16, -15.5:16]) < 11)[..., None].astype(np.uint8)


def fine_tuned(weights, rows=EVERYTHING, checkpoint=None, **changes):
    settings = VitSettings(**{"size_px": 32, "epochs": 2, "batch_size": 8} | changes)
    images = Images([pack_image(image) for image in discs()])
    described = pd.DataFrame({"sample": [""] * 24})
    inputs = Inputs(described[[]], images, described, Network(weights, settings).vectors(images))
    recipe = Recipe(settings, inputs.take(rows), np.eye(2)[LABELS[rows]], np.ones(len(rows)), 0)
    return recipe.fine_tune(weights, checkpoint)


@pytest.fixture
def in_fp32(monkeypatch):
    monkeypatch.setattr("volclass.learn.vision.network.native_precision", lambda _: torch.float32)


@pytest.mark.parametrize("family", ["dinov2", "vit", "resnet", "convnext"])
def test_each_family_is_tuned_whole_and_exports(tiny_backbone, tmp_path, family, in_fp32):
    weights = tiny_backbone(family)
    network, head, _, losses = fine_tuned(
        weights, EVERYTHING[:16], epochs=8, learning_rate=3e-3, linear_probe=False, int8=False
    )
    logits = head.logits(vectors := network.vectors(discs()))
    assert (logits.argmax(axis=1) == LABELS)[16:].all()
    assert list(losses) == [*range(1, 9)] and losses[8] < losses[1] < 2 * np.log(2)
    before = dict(Network(weights, network.settings).backbone.named_parameters())
    unchanged = [n for n, p in network.backbone.named_parameters() if torch.equal(p, before[n])]
    assert set(unchanged) <= {"embeddings.mask_token"}
    network.save(tmp_path)
    assert np.array_equal(Embedder(tmp_path, network.settings, None)(discs()), vectors)
    exported = Embedder.pretrained(tmp_path, network.settings)
    assert exported(discs()) == pytest.approx(vectors, abs=1e-3)
    assert (exported.attention(discs()[:1]) is None) == (family in ("resnet", "convnext"))
    assert {file.suffix for file in tmp_path.rglob("*.*")} == {".json", ".safetensors"}


def test_with_every_patch_it_is_the_pretrained_network(in_fp32):
    try:
        weights = local_weights(VitSettings().backbone, Path())
    except MissingWeights:
        pytest.skip("the pretrained weights are not here; `volclass weights` fetches them")
    images = np.random.default_rng(0).integers(0, 256, (2, 56, 56, 4), dtype=np.uint8)
    images[..., 3] = 255
    ours = Network(
        weights, VitSettings(patches=1, pooling="class_token", colour_normalisation=UNNORMALISED)
    ).vectors(images)
    pixels = (images[..., :3] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    theirs = AutoModel.from_pretrained(weights)(torch.tensor(pixels).float().permute(0, 3, 1, 2))
    assert ours == pytest.approx(theirs.pooler_output.detach().numpy(), abs=2e-3)


def test_the_exported_default_embeds_grains_as_torch_does(in_fp32, tmp_path):
    """In 8 bits, a grain lies far nearer to itself than to its own mirror image."""
    try:
        weights = local_weights(VitSettings().backbone, Path())
    except MissingWeights:
        pytest.skip("the pretrained weights are not here; `volclass weights` fetches them")
    write_particles(tmp_path, 24, 0)
    files = sorted(tmp_path.glob("*/*.png"))[::6]
    images = np.stack([input_image(decode_grain(file.read_bytes()), 280) for file in files])
    network = Network(weights, VitSettings())
    exact, mirrored = network.vectors(images), network.vectors(images[:, ::-1].copy())
    error = Embedder.pretrained(weights, VitSettings())(images) - exact
    assert np.square(error).sum() < 0.25 * np.square(mirrored - exact).sum()


def test_attention_falls_on_the_grain_alone(tiny_backbone):
    maps = Embedder.pretrained(tiny_backbone(), VitSettings(size_px=32, patches=0.75)).attention(
        discs()[:2]
    )
    assert maps.shape == (2, 4, 4)
    assert not maps[:, ::3, ::3].any()
    assert maps[:, 1:3, 1:3].all()


def test_a_resumed_training_equals_an_unbroken_one(tiny_backbone, tmp_path, monkeypatch):
    weights, calls = tiny_backbone(), []
    unbroken, *_ = fine_tuned(weights, epochs=3)

    def fail_in_third_epoch(*arguments):
        calls.append(None)
        if len(calls) == 9:
            raise KeyboardInterrupt
        return augment(*arguments)

    monkeypatch.setattr(fine_tuning, "_CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(fine_tuning, "augment", fail_in_third_epoch)
    with pytest.raises(KeyboardInterrupt):
        fine_tuned(weights, checkpoint=tmp_path / "saved", epochs=3)
    resumed, *_ = fine_tuned(weights, checkpoint=tmp_path / "saved", epochs=3)
    # Each training augments one batch more, to rehearse.
    assert len(calls) == 9 + 1 + 3
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=1e-7, rtol=1e-6)


def test_patches_are_dropped_in_tuning_alone(tiny_backbone):
    network = Network(tiny_backbone(), VitSettings(size_px=32, patches=0.75, epochs=1))
    head, lengths = Head.blank(network.vectors(discs()).shape[1], 2), []
    network.blocks[0].register_forward_pre_hook(lambda _, given: lengths.append(given[0].shape[1]))
    fine_tuning.fine_tune(network, head, discs(), np.eye(2)[LABELS], np.ones(24), seed=0)
    # A class token, and three quarters of 16 patches or half of those.
    assert set(lengths) == {1 + 6}
    network.vectors(discs())
    assert lengths[-1] == 1 + 12


def test_consistency_steadies_the_logits_between_orientations(tiny_backbone):
    def wobble(consistency):
        network, head, vectors, _ = fine_tuned(tiny_backbone(), consistency=consistency)
        turned = network.vectors(np.rot90(discs(), axes=(1, 2)).copy())
        return (head.logits(turned) - head.logits(vectors)).std()

    assert wobble(100) < 0.8 * wobble(0)


@pytest.mark.parametrize(("native", "precision"), [(True, torch.bfloat16), (False, torch.float32)])
def test_bf16_is_used_only_where_it_is_native(monkeypatch, native, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    assert native_precision(torch.device("cpu")) == precision


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("family", ["dinov2", "vit", "resnet", "convnext"])
def test_a_gpu_trains_and_classifies_as_the_cpu_does(tiny_backbone, monkeypatch, in_fp32, family):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    fit = partial(
        fine_tuned, tiny_backbone(family), optimiser="sgd", learning_rate=0.1, linear_probe=False
    )
    on_gpu, _, vectors, losses = fit()
    monkeypatch.setattr("volclass.learn.vision.network.best_device", lambda: "cpu")
    on_cpu, _, expected, expected_losses = fit()
    assert (on_gpu.device.type, on_cpu.device.type) == ("cuda", "cpu")
    torch.testing.assert_close(on_gpu.cpu().state_dict(), on_cpu.state_dict(), atol=1e-3, rtol=0)
    assert vectors == pytest.approx(expected, abs=1e-2)
    assert losses == pytest.approx(expected_losses, abs=1e-2)


def test_loading_saving_and_exporting_are_quiet_and_leave_transformers_as_it_was(
    tiny_backbone, tmp_path, capfd
):
    weights, before = (
        tiny_backbone("vit"),
        (logging.get_verbosity(), logging.is_progress_bar_enabled()),
    )
    capfd.readouterr()
    network = Network(weights, VitSettings())
    network.save(tmp_path)
    export_graph(tmp_path, VitSettings(size_px=32), tmp_path / "graph.onnx")
    assert capfd.readouterr() == ("", "")
    assert (logging.get_verbosity(), logging.is_progress_bar_enabled()) == before
    assert logging.set_tqdm_hook(None) is None


def test_importing_the_vision_code_loads_no_mlops_tool_and_sets_no_logging():
    program = (
        "import sys; from transformers.utils import logging as log;"
        "state = lambda: (log.get_verbosity(), log.is_progress_bar_enabled()); before = state();"
        "import volclass.learn.vision.fine_tuning; assert state() == before;"
        "print({'dvc', 'mlflow', 'prefect', 'obspy', 'xgboost', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
