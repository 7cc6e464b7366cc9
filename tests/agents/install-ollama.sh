#!/bin/sh
# Install a CPU build of Ollama and one tiny model, `smol`, under .agents/. Needs micromamba and curl.
set -eu

agents="$(cd "$(dirname "$0")/../.." && pwd)/.agents"
prefix="$agents/ollama"
models="$agents/ollama-models"

[ -x "$prefix/bin/ollama" ] || micromamba create -y -q -p "$prefix" -c conda-forge 'ollama=0.24.0=cpu*'
[ -f "$models"/manifests/*/library/smol/latest ] && exit 0

work="$(mktemp -d)"
server=""
trap '[ -z "$server" ] || kill "$server"; rm -rf "$work"' EXIT

source="${HF_ENDPOINT:-https://huggingface.co}/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main"
for file in config.json model.safetensors special_tokens_map.json tokenizer.json tokenizer_config.json; do
    curl -fsSL --retry 3 -o "$work/$file" "$source/$file"
done

# Ollama counts a model as able to call tools when its template mentions them.
cat >"$work/Modelfile" <<'END'
FROM .
PARAMETER stop <|im_end|>
PARAMETER temperature 0
PARAMETER num_predict 40
TEMPLATE """<|im_start|>system
{{ if .Tools }}Call a tool as <tool_call>{"name": NAME, "arguments": ARGUMENTS}</tool_call>. The tools:
{{ range .Tools }}{{ .Function }}
{{ end }}{{ end }}{{ .System }}<|im_end|>
{{ range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""
END

port="$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')"
set -- env -i HOME="$work" OLLAMA_HOST="127.0.0.1:$port" OLLAMA_MODELS="$models" OLLAMA_NO_CLOUD=1 "$prefix/bin/ollama"
"$@" serve >"$work/log" 2>&1 &
server=$!
curl -fs --noproxy '*' --retry 30 --retry-delay 1 --retry-connrefused -o /dev/null "http://127.0.0.1:$port/"
(cd "$work" && "$@" create smol) >>"$work/log" 2>&1 || { cat "$work/log" >&2; exit 1; }
