import numpy as np
import pytest
from huggingface_hub import constants

from curation.core.encoders import cached, load_text_encoder
from curation.core.encoders.cached import CachedTextEncoder
from curation.core.encoders.text import PretrainedTextEncoder
from tests.tiny_encoders import build_tiny_text_encoder

TEXTS = ["a dog is running", "a man is talking", "a dog is running"]


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return build_tiny_text_encoder(tmp_path / "tiny")


@pytest.fixture
def encoded(monkeypatch):
    seen, encode = [], PretrainedTextEncoder.encode

    def spy(self, texts, *more):
        seen.extend(texts)
        return encode(self, texts, *more)

    monkeypatch.setattr(PretrainedTextEncoder, "encode", spy)
    return seen


def test_a_later_run_encodes_only_new_sentences_and_keeps_no_text(model, encoded, tmp_path):
    CachedTextEncoder(model, pytest.fail).encode(TEXTS)
    texts = ["a cat", *TEXTS]
    vectors = CachedTextEncoder(model, pytest.fail).encode(texts)
    assert encoded == [*TEXTS[:2], "a cat"]
    assert vectors == pytest.approx(load_text_encoder(model).encode(texts), abs=1e-5)
    assert b"dog is" not in (tmp_path / "assets/groupcap/vectors.sqlite").read_bytes()


def test_a_changed_model_does_not_get_the_old_vectors(model, encoded):
    CachedTextEncoder(model, pytest.fail).encode(["a cat"])
    (model / "sentence_bert_config.json").write_text('{"max_seq_length": 3}')
    CachedTextEncoder(model, pytest.fail).encode(["a cat"])
    assert encoded == ["a cat", "a cat"]


def test_the_oldest_vectors_make_room(model, encoded, monkeypatch):
    monkeypatch.setattr(cached, "MAX_VECTORS", 2)
    encoder = CachedTextEncoder(model, pytest.fail)
    assert np.allclose(encoder.encode(list("abc")), encoder.encode(list("abc")), atol=1e-5)
    assert encoded == list("abca")


def test_a_cache_that_cannot_be_written_is_named_once_and_stops_nothing(model, tmp_path):
    (tmp_path / "assets").write_text("")
    notes = []
    encoder = CachedTextEncoder(model, notes.append)
    assert encoder.encode(TEXTS).shape == (3, encoder.width)
    assert len(notes) == 1 and "HF_ASSETS_CACHE" in notes[0]
