#!/usr/bin/env bash
# Runs on each worker, however it was made. tpu.sh copies it there with the code.
set -euo pipefail

usage() {
  cat << 'TEXT'
usage: worker.sh [--dry_run] COMMAND

  setup         unpack ~/wfjax-job.tar.gz, and install it on its Python with pinned versions
  start         start the job in the background, unless it is running
  status        print "wfjax-status" and: running, "exit CODE" or absent
  log OFFSET    print the job's log from that byte on
TEXT
}

job="$HOME/wfjax-job"
export PATH="$PATH:$HOME/.local/bin"

is_running() {
  # The job holds this lock, so the answer is right even after a crash or a reboot.
  [[ -e "$job/lock" ]] && ! flock --nonblock "$job/lock" true
}

setup() {
  if is_running; then
    echo "A job is running here, so its code is left as it is."
    return
  fi
  rm -rf "$job/code"
  mkdir -p "$job/code"
  tar -xzf "$HOME/wfjax-job.tar.gz" -C "$job/code"
  command -v uv > /dev/null || python3 -m pip install --quiet --user uv
  cd "$job/code"
  local python
  python="$(< .python-version)"
  [[ -x "$job/venv/bin/python$python" ]] || uv venv --quiet --clear --python "$python" "$job/venv"
  uv pip install --quiet --python "$job/venv/bin/python" --constraint constraints.txt --editable '.[tpu]'
}

start() {
  if is_running; then
    cmp --silent "$HOME/wfjax-job.args" "$job/args" && return
    echo "Another job is running here. Wait for it, or use another slice." >&2
    exit 1
  fi
  cp "$HOME/wfjax-job.args" "$job/args"
  rm -f "$job/exit_code"
  exec 9> "$job/lock"
  flock 9
  # The child inherits the lock, and outlives the connection.
  setsid nohup bash "$0" execute > "$job/log" 2>&1 < /dev/null &
}

execute() {
  local arguments code=0
  mapfile -d '' arguments < "$job/args"
  cd "$job/code"
  # Naming the platform makes JAX fail, rather than fall back on the CPU.
  JAX_PLATFORMS=tpu,cpu "$job/venv/bin/python" -m wfjax.main "${arguments[@]}" || code=$?
  echo "$code" > "$job/exit_code"
}

status() {
  if is_running; then
    echo "wfjax-status running"
  elif [[ -s "$job/exit_code" ]]; then
    echo "wfjax-status exit $(< "$job/exit_code")"
  else
    echo "wfjax-status absent"
  fi
}

case "${1:-}" in
  -h | --help) usage ;;
  --dry_run) echo "Would run: ${*:2}" ;;
  setup | start | execute | status) "$1" ;;
  log) tail -c "+$((${2:-0} + 1))" "$job/log" 2> /dev/null || true ;;
  *) usage >&2 && exit 2 ;;
esac
