"""Where the local speech models come from: a path, or their makers' hub repositories on first use."""

import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub import cached_assets_path, constants, hf_hub_download, try_to_load_from_cache

from gym.audio import whisper_conversion
from gym.common.errors import GymError
from gym.common.text import excerpt
from gym.suite.accents import PIPER_NAME

PIPER_REPOSITORY = "rhasspy/piper-voices"
PROGRESS_SECONDS = 5


def piper_voice(name: str) -> Path:
    """The .onnx file of a voice, which has its .onnx.json beside it."""
    path = Path(name).expanduser()
    if path.exists():
        found = min(path.glob("*.onnx"), default=path / "*.onnx") if path.is_dir() else path
        if not Path(f"{found}.json").is_file():
            raise GymError(f"{name} is not a Piper voice, which is NAME.onnx with NAME.onnx.json beside it.")
        return found
    if not (parts := PIPER_NAME.fullmatch(name)):
        raise GymError(f"'{name}' is neither a file nor the name of a Piper voice, such as en_US-john-medium.")
    locale, language, speaker, quality = parts.groups()
    file = f"{language}/{locale}/{speaker}/{quality}/{name}.onnx"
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
        source = _fetch(repository, *whisper_conversion.SOURCE_FILES).parent
        with tempfile.TemporaryDirectory(dir=converted.parent) as scratch:
            draft = Path(scratch, "model")
            whisper_conversion.convert(source, draft)
            # Another run may have finished the same work meanwhile.
            if not converted.exists():
                draft.rename(converted)
    return converted


def _fetch(repository: str, *files: str) -> Path:
    """Download the files that are not cached yet, and return the path of the last."""
    for file in files:
        try:
            cached = try_to_load_from_cache(repository, file)
            path = cached if isinstance(cached, str) else _download(repository, file)
        except Exception as error:
            raise GymError(
                f"Cannot download {file} from {repository}: {excerpt(str(error))} "
                "Check the name and the network, or give the path of a model as `tts` or `stt`."
            ) from None
    return Path(path)


def _download(repository: str, file: str) -> str:
    # The hub's client draws a bar, but only on a terminal.
    if sys.stderr.isatty() or file.endswith(".json"):
        return hf_hub_download(repository, file)
    with _progress_in_lines(repository, file):
        return hf_hub_download(repository, file)


@contextmanager
def _progress_in_lines(repository: str, file: str) -> Iterator[None]:
    folder = Path(constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")
    before = _bytes_in(folder)
    done = threading.Event()

    def report() -> None:
        while not done.wait(PROGRESS_SECONDS):
            print(f"  {(_bytes_in(folder) - before) / 1e6:.0f} MB so far", file=sys.stderr, flush=True)

    print(f"Downloading {Path(file).name} from {repository}. Later runs reuse it.", file=sys.stderr, flush=True)
    threading.Thread(target=report, name="gym-download", daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _bytes_in(folder: Path) -> int:
    total = 0
    for file in folder.rglob("*"):
        with suppress(FileNotFoundError):  # A part that was renamed just now.
            total += file.lstat().st_size
    return total
