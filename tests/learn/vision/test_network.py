import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoModel

from volclass.learn.examples import Examples
from volclass.learn.settings import UNNORMALISED, VitSettings
from volclass.learn.vision import hardware, tuning
from volclass.learn.vision.fine_tuning import augment
from volclass.learn.vision.images import Images, pack_image
from volclass.learn.vision.linear_probe import Head
from volclass.learn.vision.network import Network, attention_maps
from volclass.learn.vision.recipe import Recipe
from volclass.learn.vision.weights import MissingWeights, local_weights

LABELS = np.arange(24) % 2
EVERYTHING = np.arange(24)


def discs():
    """Reddish and bluish speckled discs."""
    rng = np.random.default_rng(0)
    frames = rng.integers(0, 100, (24, 32, 32, 4), dtype=np.uint8)
    frames[EVERYTHING, :, :, 2 * LABELS] += 120
    frames[..., 3] = 255
    return frames * (np.hypot(*np.mgrid[-15.5:16, -15.5:16]) < 11)[..., None].astype(np.uint8)


def recipe(weights, checkpoints=None, **changes):
    settings = VitSettings(**{"size_px": 32, "epochs": 2, "batch_size": 8} | changes)
    targets = pd.DataFrame(np.eye(2)[LABELS], columns=["red", "blue"])
    examples = Examples(pd.DataFrame({"grain": EVERYTHING, "sample": ""}), targets, targets)
    frames = Images([pack_image(frame) for frame in discs()])
    vectors = Network(weights, settings).vectors(frames)
    return Recipe(weights, settings, examples, frames, vectors, 0, checkpoints)


@pytest.mark.parametrize("family", ["dinov2", "vit", "resnet", "convnext"])
def test_each_family_is_tuned_whole_and_reloads(tiny_backbone, tmp_path, family):
    weights = tiny_backbone(family)
    plan = recipe(weights, epochs=8, learning_rate=3e-3, linear_probe=False)
    network, _ = plan.fit(EVERYTHING[:16])
    logits = network.logits(network.vectors(discs()))
    assert (logits.argmax(axis=1) == LABELS)[16:].all()
    before = dict(Network(weights, plan.settings).backbone.named_parameters())
    unchanged = [n for n, p in network.backbone.named_parameters() if torch.equal(p, before[n])]
    assert set(unchanged) <= {"embeddings.mask_token"}
    network.save(tmp_path)
    reloaded = Network.load(tmp_path, plan.settings)
    assert np.array_equal(reloaded.logits(reloaded.vectors(discs())), logits)
    assert {file.suffix for file in tmp_path.rglob("*.*")} == {".json", ".safetensors"}


def test_with_every_patch_it_is_the_pretrained_network(monkeypatch):
    try:
        weights = local_weights(VitSettings().backbone, Path())
    except MissingWeights:
        pytest.skip("the pretrained weights are not here; `volclass weights` fetches them")
    monkeypatch.setattr(hardware, "native_precision", lambda _: torch.float32)
    frames = np.random.default_rng(0).integers(0, 256, (2, 56, 56, 4), dtype=np.uint8)
    frames[..., 3] = 255
    ours = Network(
        weights, VitSettings(patches=1, pooling="class_token", colour_normalisation=UNNORMALISED)
    ).vectors(frames)
    pixels = (frames[..., :3] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    theirs = AutoModel.from_pretrained(weights)(torch.tensor(pixels).float().permute(0, 3, 1, 2))
    assert ours == pytest.approx(theirs.pooler_output.detach().numpy(), abs=2e-3)


def test_attention_falls_on_the_grain_alone(tiny_backbone):
    maps = attention_maps(Network(tiny_backbone(), VitSettings(patches=0.75)), discs()[:2])
    assert maps.shape == (2, 4, 4)
    assert not maps[:, ::3, ::3].any()
    assert maps[:, 1:3, 1:3].all()


def test_a_resumed_training_equals_an_unbroken_one(tiny_backbone, tmp_path, monkeypatch):
    weights, calls = tiny_backbone(), []
    unbroken, _ = recipe(weights, epochs=3).fit(EVERYTHING)

    def fail_in_third_epoch(*arguments):
        calls.append(None)
        if len(calls) == 9:
            raise KeyboardInterrupt
        return augment(*arguments)

    monkeypatch.setattr(tuning, "CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(tuning, "augment", fail_in_third_epoch)
    with pytest.raises(KeyboardInterrupt):
        recipe(weights, tmp_path, epochs=3).fit(EVERYTHING)
    resumed, _ = recipe(weights, tmp_path, epochs=3).fit(EVERYTHING)
    # Each training augments one batch more, to rehearse.
    assert len(calls) == 9 + 1 + 3
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=1e-7, rtol=1e-6)


def test_patches_are_dropped_in_tuning_alone(tiny_backbone):
    network = Network(tiny_backbone(), VitSettings(size_px=32, patches=0.75, epochs=1))
    network.head, lengths = Head(network.vectors(discs()).shape[1], 2).to(network.device), []
    network.blocks[0].register_forward_pre_hook(lambda _, given: lengths.append(given[0].shape[1]))
    tuning.tune(network, discs(), np.eye(2)[LABELS], np.ones(24), seed=0)
    # A class token, and three quarters of 16 patches or half of those.
    assert set(lengths) == {1 + 6}
    network.vectors(discs())
    assert lengths[-1] == 1 + 12


def test_consistency_steadies_the_logits_from_pose_to_pose(tiny_backbone):
    def wobble(consistency):
        network, vectors = recipe(tiny_backbone(), consistency=consistency).fit(EVERYTHING)
        turned = network.vectors(np.rot90(discs(), axes=(1, 2)).copy())
        return (network.head.logits(turned) - network.head.logits(vectors)).std()

    assert wobble(100) < 0.8 * wobble(0)


@pytest.mark.parametrize(("native", "precision"), [(True, torch.bfloat16), (False, torch.float32)])
def test_bf16_is_used_only_where_it_is_native(monkeypatch, native, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    assert hardware.native_precision(torch.device("cpu")) == precision


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("family", ["dinov2", "vit", "resnet", "convnext"])
def test_a_gpu_trains_and_classifies_as_the_cpu_does(tiny_backbone, monkeypatch, family):
    monkeypatch.setattr(hardware, "native_precision", lambda _: torch.float32)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    plan = recipe(tiny_backbone(family), optimiser="sgd", learning_rate=0.1, linear_probe=False)
    on_gpu, vectors = plan.fit(EVERYTHING)
    monkeypatch.setattr("volclass.learn.vision.network.best_device", lambda: "cpu")
    on_cpu, expected = plan.fit(EVERYTHING)
    assert (on_gpu.device.type, on_cpu.device.type) == ("cuda", "cpu")
    torch.testing.assert_close(on_gpu.cpu().state_dict(), on_cpu.state_dict(), atol=1e-3, rtol=0)
    assert vectors == pytest.approx(expected, abs=1e-2)


def test_the_vision_code_loads_no_mlops_tool():
    program = (
        "import sys, volclass.learn.vision.recipe;"
        "print({'dvc', 'mlflow', 'prefect', 'obspy', 'xgboost', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
