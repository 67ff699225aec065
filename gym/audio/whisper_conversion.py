"""Converts a Whisper model from the format of transformers to that of CTranslate2.

CTranslate2's own converter needs torch, only to read tensors that safetensors reads as well.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np

_COPIED_FILES = ("tokenizer.json", "preprocessor_config.json")
SOURCE_FILES = ("config.json", "generation_config.json", *_COPIED_FILES, "model.safetensors")


def convert(source: Path, target: Path) -> None:
    """Make the folder `target`, in int8, from a folder that holds SOURCE_FILES."""
    from ctranslate2.specs import WhisperSpec
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    shape = json.loads((source / "config.json").read_bytes())
    generation = json.loads((source / "generation_config.json").read_bytes())
    spec = WhisperSpec(
        shape["encoder_layers"],
        shape["encoder_attention_heads"],
        shape["decoder_layers"],
        shape["decoder_attention_heads"],
    )
    _Weights(load_file(source / "model.safetensors")).fill(spec)
    ids = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    timestamps = (f"<|{step / 50:.2f}|>" for step in range(shape["vocab_size"] - len(ids)))
    spec.register_vocabulary([*sorted(ids, key=ids.__getitem__), *timestamps])
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.validate()
    spec.optimize(quantization="int8")
    target.mkdir()
    spec.save(str(target))
    for file in _COPIED_FILES:
        shutil.copyfile(source / file, target / file)


class _Weights:
    """Tensors by their names in transformers, and their places in CTranslate2's specification."""

    def __init__(self, tensors: dict[str, Any]) -> None:
        self._tensors = {name.removeprefix("model."): tensor for name, tensor in tensors.items()}

    def fill(self, spec: Any) -> None:
        self._linear(spec.encoder.conv1, "encoder.conv1")
        self._linear(spec.encoder.conv2, "encoder.conv2")
        spec.decoder.embeddings.weight = spec.decoder.projection.weight = self._tensors["decoder.embed_tokens.weight"]
        for side in ("encoder", "decoder"):
            stack = getattr(spec, side)
            stack.position_encodings.encodings = self._tensors[f"{side}.embed_positions.weight"]
            self._norm(stack.layer_norm, f"{side}.layer_norm")
            for index, layer in enumerate(stack.layer):
                name = f"{side}.layers.{index}"
                self._attention(layer.self_attention, f"{name}.self_attn", [("q", "k", "v"), ("out",)])
                if side == "decoder":
                    self._attention(layer.attention, f"{name}.encoder_attn", [("q",), ("k", "v"), ("out",)])
                self._linear(layer.ffn.linear_0, f"{name}.fc1")
                self._linear(layer.ffn.linear_1, f"{name}.fc2")
                self._norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")

    def _attention(self, spec: Any, name: str, fused: list[tuple[str, ...]]) -> None:
        self._norm(spec.layer_norm, f"{name}_layer_norm")
        for linear, projections in zip(spec.linear, fused, strict=True):
            self._linear(linear, *(f"{name}.{projection}_proj" for projection in projections))

    def _linear(self, spec: Any, *names: str) -> None:
        spec.weight = np.concatenate([self._tensors[f"{name}.weight"] for name in names])
        spec.bias = np.concatenate([self._bias(name) for name in names])

    def _bias(self, name: str) -> Any:
        """A layer's bias, or zeros for the key projection, which has none."""
        weight = self._tensors[f"{name}.weight"]
        return self._tensors.get(f"{name}.bias", np.zeros(len(weight), weight.dtype))

    def _norm(self, spec: Any, name: str) -> None:
        spec.gamma = self._tensors[f"{name}.weight"]
        spec.beta = self._tensors[f"{name}.bias"]
