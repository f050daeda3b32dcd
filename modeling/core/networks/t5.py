"""A pretrained T5 that reads one caption of each video, joined."""

import json
from collections.abc import Sequence
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor
from transformers import AutoTokenizer, GenerationConfig, T5Config, T5ForConditionalGeneration
from transformers.utils import logging

from groupcap_common.errors import ModelError
from groupcap_common.hub import ModelFiles
from modeling.core.config import TrainingConfig
from modeling.core.networks.captioner import Captioner, Loss, pad_ids, word_loss

_PROMPT = "summarize: "
_PIECES_PER_WORD = 2
_IGNORED = -100


class T5Captioner(Captioner):
    def __init__(self, config: TrainingConfig, t5: Any, tokenizer: Tokenizer) -> None:
        super().__init__()
        self.config = config
        self.t5 = t5
        self.tokenizer = tokenizer
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.max_pieces = _PIECES_PER_WORD * config.max_words
        # A checkpoint's own generation settings would not be there when the run is loaded.
        self.t5.generation_config = GenerationConfig(
            decoder_start_token_id=t5.config.pad_token_id,
            pad_token_id=t5.config.pad_token_id,
            eos_token_id=t5.config.eos_token_id,
        )

    @classmethod
    def pretrained(cls, config: TrainingConfig, files: ModelFiles) -> "T5Captioner":
        logging.disable_progress_bar()
        try:
            kind = json.loads((files.path / "config.json").read_bytes()).get("model_type")
            if kind != "t5":
                raise ModelError(
                    f"{files.name} is a {kind} model. Choose a T5, such as google-t5/t5-small."
                )
            t5 = T5ForConditionalGeneration.from_pretrained(
                files.path, dtype=torch.float32, use_safetensors=True
            )
            tokenizer = AutoTokenizer.from_pretrained(files.path).backend_tokenizer
        except (OSError, ValueError) as error:
            raise ModelError(f"Cannot load {files.name} as a T5: {error}") from error
        return cls(config, t5, tokenizer)

    @classmethod
    def from_model_spec(cls, config: TrainingConfig, model_spec: dict[str, Any]) -> "T5Captioner":
        """The same network with no weights yet, needing no download."""
        with torch.device("meta"):
            t5 = T5ForConditionalGeneration(T5Config.from_dict(model_spec["t5"]))
        return cls(config, t5, Tokenizer.from_str(json.dumps(model_spec["tokenizer"])))

    def model_spec(self) -> dict[str, Any]:
        settings = json.loads(self.t5.config.to_json_string(use_diff=False))
        settings.pop("_name_or_path", None)
        return {"t5": settings, "tokenizer": json.loads(self.tokenizer.to_str())}

    def loss(self, inputs: Sequence[Any], captions: Sequence[str]) -> Loss:
        end, start = self.t5.config.eos_token_id, self.t5.config.pad_token_id
        rows = [self._pieces(caption)[: self.max_pieces] for caption in captions]
        targets = pad_ids([[*row, end] for row in rows], _IGNORED, self.device)  # (B, L)
        written = pad_ids([[start, *row] for row in rows], start, self.device)  # (B, L)
        logits = self.t5(**self._read(inputs), decoder_input_ids=written, use_cache=False).logits
        real = targets != _IGNORED
        return word_loss(logits[real], targets[real], self.config.label_smoothing)

    @torch.no_grad()
    def generate(self, inputs: Sequence[Any], beam: int) -> list[str]:
        search = {"length_penalty": self.config.length_penalty} if beam > 1 else {}
        found = self.t5.generate(
            **self._read(inputs),
            num_beams=beam,
            min_new_tokens=1,
            max_new_tokens=self.max_pieces,
            use_cache=True,
            **search,
        )
        return [" ".join(text.split()) for text in self.tokenizer.decode_batch(found.tolist())]

    def _read(self, inputs: Sequence[Sequence[str]]) -> dict[str, Tensor]:
        rows = []
        for captions in inputs:
            row = self._pieces(_PROMPT)
            for caption in captions:
                row += self._pieces(caption.rstrip(". ") + ".")[: self.max_pieces]
            rows.append([*row, self.t5.config.eos_token_id])
        return {
            "input_ids": pad_ids(rows, self.t5.config.pad_token_id, self.device),  # (B, S)
            "attention_mask": pad_ids([[1] * len(row) for row in rows], 0, self.device),
        }

    def _pieces(self, text: str) -> list[int]:
        return self.tokenizer.encode(" ".join(text.split()), add_special_tokens=False).ids
