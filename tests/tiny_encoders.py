"""Tiny checkpoints with seeded random weights, for running the real code offline."""

import string
from pathlib import Path

_TOWER = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
_CHARACTERS = string.ascii_lowercase + string.digits + ".,'"
_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *_CHARACTERS]
_TOKENS += [f"##{character}" for character in _CHARACTERS]
_TEXT = {**_TOWER, "vocab_size": len(_TOKENS), "max_position_embeddings": 128, "pad_token_id": 0}
_TOWERS = {
    "text_config": {**_TEXT, "bos_token_id": 2, "eos_token_id": 3},
    "vision_config": {**_TOWER, "image_size": 32, "patch_size": 8},
}
_SQUARE = {"height": 32, "width": 32}
_CROPPED = {"size": {"shortest_edge": 32}, "crop_size": _SQUARE}


def build_tiny_clip(folder, **vision):
    """Width 16."""
    from transformers import CLIPConfig, CLIPImageProcessorPil

    config = CLIPConfig(
        text_config=_TOWERS["text_config"],
        vision_config={**_TOWERS["vision_config"], **vision},
        projection_dim=16,
    )
    return _save(folder, config, CLIPImageProcessorPil(**_CROPPED), _tokenizer())


def build_tiny_xclip(folder, **vision):
    """Width 16, in sets of four frames."""
    from transformers import VideoMAEImageProcessorPil, XCLIPConfig

    temporal = {f"mit_{name}": value for name, value in {**_TOWER, "hidden_size": 16}.items()}
    config = XCLIPConfig(
        text_config=_TOWERS["text_config"],
        vision_config={**_TOWERS["vision_config"], **temporal, "num_frames": 4, **vision},
        projection_dim=16,
        prompt_layers=1,
    )
    return _save(folder, config, VideoMAEImageProcessorPil(**_CROPPED), _tokenizer())


def build_tiny_siglip(folder):
    from transformers import SiglipConfig, SiglipImageProcessorPil

    processor = SiglipImageProcessorPil(size=_SQUARE)
    return _save(folder, SiglipConfig(**_TOWERS), processor, _tokenizer())


def build_tiny_resnet(folder):
    from transformers import ConvNextImageProcessorPil, ResNetConfig

    config = ResNetConfig(embedding_size=8, hidden_sizes=[8, 24], depths=[1, 1])
    return _save(folder, config, ConvNextImageProcessorPil(size={"shortest_edge": 32}))


def build_tiny_text_encoder(folder):
    """Width 32. It reads letter by letter, so similar spellings get similar vectors."""
    from transformers import BertConfig

    return _save(folder, BertConfig(**_TEXT), _tokenizer())


def _tokenizer():
    from transformers import BertTokenizer

    vocabulary = {token: number for number, token in enumerate(_TOKENS)}
    return BertTokenizer(vocab=vocabulary, model_max_length=128)


def _save(folder, config, *parts):
    import torch
    from transformers import AutoModel

    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = AutoModel.from_config(config)
    for part in (model, *parts):
        part.save_pretrained(folder)
    return Path(folder)
