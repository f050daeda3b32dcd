"""A small invented release, word vectors for it, and a T5 with random weights."""

import json

import numpy as np

from modeling.core.config import make_config

THINGS = ["kite", "drum", "canoe", "ladder"]
VERBS = ["holds", "carries", "paints"]
WORDS = ["a", "man", "woman", "someone", "has", "red", *THINGS, *VERBS]
TINY = {"width": 16, "heads": 2, "feed_forward": 32, "decoder_layers": 1, "batch_size": 8}


def tiny_config(model, **overrides):
    return make_config(model, **TINY | {"epochs": 2, "warmup_steps": 4} | overrides)


def write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def write_release(folder, sizes=(("train", 24), ("val", 8), ("test", 8))):
    """Groups of two to four videos of one thing, which shows in their features and captions."""
    folder.mkdir()
    random = np.random.default_rng(0)
    looks = random.normal(size=(len(THINGS), 12))
    features, videos = {}, []
    for split, count in sizes:
        lines = []
        for number in range(count):
            thing = THINGS[number % len(THINGS)]
            names = [f"{split}{number}-{place}" for place in range(2 + number % 3)]
            for name in names:
                noise = random.normal(0, 0.2, (random.integers(2, 7), 12))
                features[name] = (looks[THINGS.index(thing)] + noise).astype(np.float32)
                own = [f"A {who} {random.choice(VERBS)} a {thing}." for who in ("man", "woman")]
                videos.append({"video_id": name, "captions": own, "split": split})
            lines.append(
                {
                    "group_id": f"{split}{number}",
                    "caption": f"Someone has a {thing}.",
                    "abstractness": 0.5 + number / 100,
                    "videos": [{"video_id": name} for name in names],
                }
            )
        write_lines(folder / f"{split}.jsonl", lines)
    write_lines(folder / "video_captions.jsonl", videos)
    np.savez(folder / "features.npz", **features)
    return folder


def lose_videos(folder, *prefixes, captions=True):
    """Take the features, and perhaps the captions, from the videos whose ids start so."""
    with np.load(folder / "features.npz") as stored:
        left = {name: stored[name] for name in stored if not name.startswith(prefixes)}
    np.savez(folder / "features.npz", **left)
    if captions:
        videos = read_lines(folder / "video_captions.jsonl")
        write_lines(folder / "video_captions.jsonl", [v for v in videos if v["video_id"] in left])


def write_vectors(path, words=WORDS):
    table = np.random.default_rng(0).normal(size=(len(words), 10))
    rows = [
        " ".join([word, *map("{:.4f}".format, row)]) for word, row in zip(words, table, strict=True)
    ]
    path.write_text(f"{len(words)} 10\n" + " \n".join(rows) + " \n", encoding="utf-8")
    return path


def write_t5(folder, words=WORDS):
    import torch
    from transformers import T5Config, T5ForConditionalGeneration, T5Tokenizer

    pieces = ["<pad>", "</s>", "<unk>", "▁", ".", "▁Someone", *(f"▁{word}" for word in words)]
    T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    T5ForConditionalGeneration(T5Config(vocab_size=len(pieces), **shape)).save_pretrained(folder)
    return folder
