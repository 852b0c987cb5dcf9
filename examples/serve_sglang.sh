#!/usr/bin/env bash
# Usage: serve_sglang.sh TRACE --model-path MODEL [SERVER OPTION...]
#
# Profiles an unmodified SGLang server while it answers a few requests. `accelscope`, and a `python`
# that has SGLang, must be on PATH. `make demo-serving` runs this on the CPU.
set -euo pipefail

trace=$1 port=${PORT:-30000}
shift
call() { curl --silent --fail --noproxy '*' --output /dev/null "http://127.0.0.1:$port$1" "${@:2}"; }

echo "Starting the server; its log is $trace.log"
accelscope run -o "$trace" -- \
  python -m sglang.launch_server --host 127.0.0.1 --port "$port" "$@" >"$trace.log" 2>&1 &
server=$!
trap 'kill "$server" 2>/dev/null; wait "$server" || true' EXIT

until call /health; do
  kill -0 "$server" 2>/dev/null || { tail -n 20 "$trace.log"; exit 1; }
  sleep 1
done

clients=()
for number in 1 2 3 4; do
  call /generate --json '{"rid": "story-'$number'", "stream": true, "text": "Once upon a time",
    "sampling_params": {"max_new_tokens": '$((number * 8))', "ignore_eos": true}}' &
  clients+=($!)
done
for client in "${clients[@]}"; do wait "$client"; done

# The server is still running.
accelscope report "$trace" --require-points sglang
accelscope report "$trace" --request story-4
