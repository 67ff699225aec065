"""Where the local speech models come from: a path, or their makers' hub repositories on first use."""

import json
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import cached_assets_path, hf_hub_download, try_to_load_from_cache

from gym.common.errors import GymError
from gym.common.text import excerpt

PIPER_REPOSITORY = "rhasspy/piper-voices"

_WHISPER_COPIED = ("tokenizer.json", "preprocessor_config.json")
_WHISPER_FILES = ("config.json", "generation_config.json", *_WHISPER_COPIED, "model.safetensors")


def piper_voice(name: str) -> Path:
    """The .onnx file of a voice, which has its .onnx.json beside it."""
    path = Path(name).expanduser()
    if path.exists():
        found = next(iter(sorted(path.glob("*.onnx"))), path / "*.onnx") if path.is_dir() else path
        if not Path(f"{found}.json").is_file():
            raise GymError(f"{name} is not a Piper voice, which is NAME.onnx with NAME.onnx.json beside it.")
        return found
    if not (parts := re.fullmatch(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)", name)):
        raise GymError(f"'{name}' is neither a file nor the name of a Piper voice, such as en_US-john-medium.")
    file = f"{parts[2]}/{parts[1]}/{parts[3]}/{parts[4]}/{name}.onnx"
    return _fetch(PIPER_REPOSITORY, f"{file}.json", file)


def whisper_folder(name: str) -> Path:
    """A model in CTranslate2's format, which is what faster-whisper reads."""
    path = Path(name).expanduser()
    if all((path / file).is_file() for file in ("model.bin", "tokenizer.json")):
        return path
    if not re.fullmatch(r"([\w.-]+/)?[\w.-]*whisper[\w.-]*", name) or path.exists():
        raise GymError(
            f"'{name}' is neither a Whisper model, such as whisper-small, "
            "nor a faster-whisper folder with model.bin and tokenizer.json."
        )
    repository = name if "/" in name else f"openai/{name}"
    converted = Path(cached_assets_path("conversation-gym", "whisper-int8")) / repository.replace("/", "--")
    if not converted.exists():
        source = _fetch(repository, *_WHISPER_FILES).parent
        with tempfile.TemporaryDirectory(dir=converted.parent) as scratch:
            _convert_whisper(source, draft := Path(scratch, "model"))
            # Another run may have finished the same work meanwhile.
            if not converted.exists():
                draft.rename(converted)
    return converted


def _fetch(repository: str, *files: str) -> Path:
    """The last of the files. The hub is not asked about one that is cached."""
    for file in files:
        try:
            cached = try_to_load_from_cache(repository, file)
            path = cached if isinstance(cached, str) else hf_hub_download(repository, file)
        except Exception as error:
            raise GymError(
                f"Cannot download {file} from {repository}: {excerpt(str(error))} "
                "Check the name and the network, or give the path of a model as `tts` or `stt`."
            ) from None
    return Path(path)


def _convert_whisper(source: Path, target: Path) -> None:
    """CTranslate2's own converter needs torch, only to read tensors that safetensors reads as well."""
    from ctranslate2.specs import WhisperSpec
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    shape, generation = (json.loads((source / file).read_bytes()) for file in _WHISPER_FILES[:2])
    sizes = (shape[f"{side}_{size}"] for side in ("encoder", "decoder") for size in ("layers", "attention_heads"))
    spec = WhisperSpec(*sizes)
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
    for file in _WHISPER_COPIED:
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
        weights = {name: self._tensors[f"{name}.weight"] for name in names}
        spec.weight = np.concatenate(list(weights.values()))
        # The key projection has no bias.
        biases = [self._tensors.get(f"{name}.bias", np.zeros(len(it), it.dtype)) for name, it in weights.items()]
        spec.bias = np.concatenate(biases)

    def _norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]
