# shellcheck shell=bash
conda_env ollama 'ollama=0.24.0=cpu*'
HF_HUB_DISABLE_TELEMETRY=1 python - <<'PYTHON'
import os
from huggingface_hub import snapshot_download

files = ["*.json", "model.safetensors", "merges.txt"]
snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", local_dir=os.environ["CACHE"] + "/smol", allow_patterns=files)
PYTHON
ollama_host=127.0.0.1:$(python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
ollama=(env OLLAMA_HOST="$ollama_host" OLLAMA_NO_CLOUD=1 HOME="$CACHE/ollama-home" "$CACHE/ollama/bin/ollama")
mkdir -p "$CACHE/ollama-home"
"${ollama[@]}" serve >"$CACHE/ollama.log" 2>&1 &
services+=($!)
curl -sf --retry 30 --retry-connrefused --retry-delay 1 -o /dev/null "http://$ollama_host/"
# A fixed seed and no sampling, so that the test sees the same replies each time.
printf 'FROM ./smol\nPARAMETER num_thread 1\nPARAMETER seed 1\nPARAMETER top_k 1\nPARAMETER repeat_penalty 1.2\n' >"$CACHE/Modelfile"
"${ollama[@]}" create smol -f "$CACHE/Modelfile" >>"$CACHE/ollama.log" 2>&1
# A window so small that a test can see a prompt being cut.
printf 'FROM smol\nPARAMETER num_ctx 512\n' >"$CACHE/Modelfile"
"${ollama[@]}" create smol-narrow -f "$CACHE/Modelfile" >>"$CACHE/ollama.log" 2>&1
export GYM_TEST_OLLAMA_URL="http://$ollama_host/v1"
