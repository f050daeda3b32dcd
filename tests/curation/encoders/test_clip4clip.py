"""CLIP4Clip checkpoints with random weights, against a forward pass in OpenAI's layout."""

import json
from fractions import Fraction

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn import functional
from transformers import CLIPConfig

from curation.core.encoders import load_video_encoder
from curation.core.media.frames import iterate_frames
from curation.models import FeatureSet
from devkit.clips import write_clip
from groupcap_common.errors import ModelError

WIDTH, LAYERS, PATCH, SIDE, OUT = 128, 2, 8, 24, 20
MEAN, STD = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)


def random_state():
    """In half precision, with a text tower and a temporal head, as training leaves it."""
    shapes = {
        "conv1.weight": (WIDTH, 3, PATCH, PATCH),
        "class_embedding": (WIDTH,),
        "positional_embedding": ((SIDE // PATCH) ** 2 + 1, WIDTH),
        "proj": (WIDTH, OUT),
    }
    layers = {"ln_pre.": (WIDTH,), "ln_post.": (WIDTH,)}
    for n in range(LAYERS):
        block = {"ln_1.": (WIDTH,), "ln_2.": (WIDTH,), "attn.in_proj_": (3 * WIDTH, WIDTH)}
        block |= {"attn.out_proj.": (WIDTH, WIDTH), "mlp.c_fc.": (4 * WIDTH, WIDTH)}
        block |= {"mlp.c_proj.": (WIDTH, 4 * WIDTH)}
        layers |= {f"transformer.resblocks.{n}.{name}": shape for name, shape in block.items()}
    for name, shape in layers.items():
        shapes |= {f"{name}weight": shape, f"{name}bias": shape[:1]}
    shapes = {f"clip.visual.{name}": shape for name, shape in shapes.items()}
    shapes |= {"clip.logit_scale": (), "clip.token_embedding.weight": (9, 8)}
    shapes |= {"transformerClip.resblocks.0.ln_1.weight": (OUT,)}
    draws = torch.Generator().manual_seed(0)
    return {
        name: (torch.randn(shape, generator=draws) * (0.1 if len(shape) > 1 else 1)).half()
        for name, shape in shapes.items()
    }


def expected_features(state, clip, count):
    w = {name.removeprefix("clip.visual."): value.float() for name, value in state.items()}

    def norm(x, name):
        return functional.layer_norm(x, (WIDTH,), w[f"{name}.weight"], w[f"{name}.bias"])

    def linear(x, name):
        return x @ w[f"{name}weight"].T + w[f"{name}bias"]

    pictures = []
    for frame in iterate_frames(clip, count):
        wide = SIDE * frame.shape[1] // frame.shape[0]
        small = np.array(Image.fromarray(frame).resize((wide, SIDE), Image.Resampling.BICUBIC))
        pictures.append((small[:, (wide - SIDE) // 2 :][:, :SIDE] / 255 - MEAN) / STD)
    pixels = torch.tensor(np.stack(pictures)).float().permute(0, 3, 1, 2)
    x = functional.conv2d(pixels, w["conv1.weight"], stride=PATCH).flatten(2).transpose(1, 2)
    x = torch.cat([w["class_embedding"].expand(count, 1, -1), x], 1) + w["positional_embedding"]
    x = norm(x, "ln_pre")
    for block in (f"transformer.resblocks.{n}" for n in range(LAYERS)):
        parts = linear(norm(x, f"{block}.ln_1"), f"{block}.attn.in_proj_").chunk(3, -1)
        q, k, v = (part.unflatten(2, (-1, 64)).transpose(1, 2) for part in parts)
        attended = ((q @ k.mT / 8).softmax(-1) @ v).transpose(1, 2).flatten(2)
        x = x + linear(attended, f"{block}.attn.out_proj.")
        hidden = linear(norm(x, f"{block}.ln_2"), f"{block}.mlp.c_fc.")
        x = x + linear(hidden * torch.sigmoid(1.702 * hidden), f"{block}.mlp.c_proj.")
    return (norm(x[:, 0], "ln_post") @ w["proj"]).numpy()


@pytest.fixture
def clip(tmp_path):
    (tmp_path / "clips").mkdir()
    return write_clip(tmp_path / "clips/a.mp4")


@pytest.fixture
def checkpoint(tmp_path):
    torch.save(random_state(), path := tmp_path / "pytorch_model.bin.4")
    return path


def features(model, clip):
    encoder = load_video_encoder(model, frames=3)
    assert encoder.width == OUT and not encoder.has_text_tower
    return encoder.encode([encoder.read_clip(clip)])[0]


@pytest.mark.parametrize("prefix", ["", "module."])
def test_the_training_s_own_file(prefix, checkpoint, clip):
    state = random_state()
    torch.save({prefix + name: value for name, value in state.items()}, checkpoint)
    expected = expected_features(state, clip, 3)
    np.testing.assert_allclose(features(checkpoint, clip), expected, atol=1e-3)
    assert np.abs(expected[0] - expected[2]).max() > 0.01


@pytest.mark.parametrize("layout", ["vision", "vision with settings", "whole config"])
def test_vision_only_conversions(layout, checkpoint, clip, tmp_path):
    source, folder = load_video_encoder(checkpoint), tmp_path / "converted"
    source._model.save_pretrained(folder)
    if layout == "vision with settings":
        source._processor.save_pretrained(folder)
    elif layout == "whole config":
        vision = json.loads((folder / "config.json").read_text())
        kinds, _ = vision.pop("architectures"), vision.pop("projection_dim")
        CLIPConfig(vision_config=vision, projection_dim=OUT, architectures=kinds).save_pretrained(
            folder
        )
    expected = expected_features(random_state(), clip, 3)
    np.testing.assert_allclose(features(folder, clip), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: state | {"note": Fraction(1, 2)}, "plain tensors"),
        (lambda state: {"epoch": 4, "optimizer_state_dict": {}}, "no CLIP4Clip checkpoint"),
        (lambda state: [1, 2], "no CLIP4Clip checkpoint"),
        (lambda state: state | {"clip.visual.conv2.weight": torch.zeros(1)}, "3D patches"),
        (lambda state: {n: v for n, v in state.items() if "1.ln_2" not in n}, "layer_norm2"),
        (lambda state: {n: v for n, v in state.items() if "conv1" not in n}, "conv1.weight"),
    ],
)
def test_other_files_are_refused(change, message, checkpoint):
    torch.save(change(random_state()), checkpoint)
    with pytest.raises(ModelError, match=message):
        load_video_encoder(checkpoint)


def test_a_damaged_file_is_refused(checkpoint):
    for content in (checkpoint.read_bytes()[:5000], b"", b"<html>Sign in</html>", b"hello"):
        checkpoint.write_bytes(content)
        with pytest.raises(ModelError, match="damaged"):
            load_video_encoder(checkpoint)


def test_a_collection_remembers_the_file(command, checkpoint, clip, monkeypatch):
    monkeypatch.chdir(checkpoint.parent)
    command("import", "things", "--videos", clip.parent)
    command("encode", "things", "--encoder", checkpoint.name, "--frames", 12)
    found = FeatureSet.objects.get()
    assert (found.encoder, found.width) == (str(checkpoint.resolve()), OUT)
    torch.save(random_state() | {"clip.visual.proj": torch.ones(WIDTH, OUT)}, checkpoint)
    assert load_video_encoder(checkpoint, frames=12).signature != found.signature
