#!/usr/bin/env bash
# Takes a wfjax job from a Cloud project to a finished run on a TPU slice.
set -euo pipefail

usage() {
  cat << 'TEXT'
usage: launch/tpu.sh COMMAND --project=P --zone=Z [OPTIONS] [-- WFJAX ARGUMENTS]

  train     all of the below: recreates the slice and resumes after preemption, then deletes it
  create    create the slice, unless it exists
  setup     install this checkout on every worker
  run       start wfjax on every worker, detached
  logs      follow the first worker's log until the job ends
  delete    delete the slice

  --name=NAME           default: wfjax
  --type=TYPE           v3-8 (the default), v4-8, v5litepod-8, v5p-8, v6e-8, or a larger slice
  --capacity=KIND       on_demand (the default), queued or spot
  --runtime=VERSION     default: the one for the type
  --service_account=E   default: the project's
  --max_restarts=N      default: 20
  --poll_seconds=N      default: 30
  --keep                leave the slice when the job ends; it is billed until deleted
  --mounted_workdir     the --workdir is a shared disk that outlives the slice, and not gs://
  --dry_run             print the gcloud commands, and run none

example:
  launch/tpu.sh train --project=P --zone=us-central1-a --capacity=spot -- \
    --config=seq_unet --data_dir=gs://BUCKET/data --workdir=gs://BUCKET/runs/seq_unet
TEXT
}

say() { echo "tpu.sh: $*" >&2; }
fail() { say "$@" && exit 1; }

root="$(cd "$(dirname "$0")/.." && pwd)"
command="${1:-}"
project="" zone="" name=wfjax type=v3-8 capacity=on_demand runtime="" service_account=""
max_restarts=20 poll_seconds=30 keep="" mounted_workdir="" dry_run=""
# A slice that is up but has not answered for this many polls is given up.
max_silent_polls=20

case "$command" in
  -h | --help) usage && exit ;;
  train | create | setup | run | logs | delete) shift ;;
  *) usage >&2 && exit 2 ;;
esac
while (($#)); do
  case "$1" in
    -h | --help) usage && exit ;;
    --project=* | --zone=* | --name=* | --type=* | --capacity=* | --runtime=* | \
      --service_account=* | --max_restarts=* | --poll_seconds=*)
      option="${1%%=*}"
      printf -v "${option#--}" %s "${1#*=}"
      ;;
    --keep | --mounted_workdir | --dry_run) printf -v "${1#--}" yes ;;
    --) shift && break ;;
    *) fail "Unknown option $1. wfjax's own arguments go after --." ;;
  esac
  shift
done
arguments=("$@")

[[ -n "$project" && -n "$zone" ]] || fail "Give --project and --zone."
[[ "$name" =~ ^[a-z][a-z0-9-]*$ ]] || fail "--name takes lower-case letters, digits and hyphens."
[[ "$capacity" =~ ^(on_demand|queued|spot)$ ]] || fail "--capacity is on_demand, queued or spot."
[[ "$max_restarts" =~ ^[0-9]+$ && "$poll_seconds" =~ ^[0-9.]+$ ]] || fail "--max_restarts and --poll_seconds take numbers."
[[ -n "$dry_run" ]] || command -v gcloud > /dev/null || fail "Install the Google Cloud CLI, gcloud."
if [[ -z "$runtime" ]]; then
  case "$type" in
    v3-* | v4-*) runtime=tpu-ubuntu2204-base ;;
    v5litepod-*) runtime=v2-alpha-tpuv5-lite ;;
    v5p-*) runtime=v2-alpha-tpuv5 ;;
    v6e-*) runtime=v2-alpha-tpuv6e ;;
    *) fail "No runtime is known for --type=$type. Check it, or give --runtime." ;;
  esac
fi
if [[ "$command" == train || "$command" == run ]]; then
  (($#)) || fail "Give wfjax's arguments after --."
  [[ " $* " =~ \ --workdir[=\ ]gs:// || -n "$mounted_workdir" ]] ||
    fail "Give --workdir=gs://BUCKET/RUN after --. A worker's own disk is lost with the slice."
fi

tpus() {
  local call=(gcloud compute tpus "$@" "--project=$project" "--zone=$zone" --quiet)
  if [[ -n "$dry_run" ]]; then
    printf '%q ' "${call[@]}" >&2 && echo >&2
  else
    "${call[@]}"
  fi
}

# Prints nothing if there is no such resource. Unlike `describe`, it fails only if the call does.
state_of() {
  tpus "$1" list "--format=value(name.basename(),$2)" | awk -v name="$name" '$1 == name { print $2 }'
}
node_state() { state_of tpu-vm state; }
queue_state() { state_of queued-resources state.state; }
on_workers() { tpus tpu-vm ssh "$name" "--worker=$1" "--command=bash wfjax-worker.sh $2"; }

create() {
  local state queued options=("--accelerator-type=$type" --scopes=https://www.googleapis.com/auth/cloud-platform)
  [[ -z "$service_account" ]] || options+=("--service-account=$service_account")
  [[ "$capacity" != spot ]] || options+=(--spot)
  state="$(node_state)" && queued="$(queue_state)"
  if [[ "$state" =~ ^(PREEMPTED|TERMINATED)$ || "$queued" =~ ^(SUSPEND|FAILED) ]]; then
    delete && state="" queued=""
  fi
  billed=yes
  if [[ -z "$state$queued" && "$capacity" == on_demand ]]; then
    tpus tpu-vm create "$name" "--version=$runtime" "${options[@]}"
  elif [[ -z "$state$queued" ]]; then
    tpus queued-resources create "$name" "--node-id=$name" "--runtime-version=$runtime" "${options[@]}"
  fi
  until [[ -n "$dry_run" || "$(node_state)" == READY ]]; do
    queued="$(queue_state)" || queued=UNKNOWN
    [[ ! "$queued" =~ ^(SUSPEND|FAILED) ]] || fail "The request for $name is $queued. Check the quota and the zone."
    say "Waiting for $name ($queued)."
    sleep "$poll_seconds"
  done
}

delete() {
  local state queued
  state="$(node_state)" && queued="$(queue_state)" || return
  if [[ -n "$queued" || (-n "$dry_run" && "$capacity" != on_demand) ]]; then
    tpus queued-resources delete "$name" --force || return
  elif [[ -n "$state$dry_run" ]]; then
    tpus tpu-vm delete "$name" || return
  fi
  billed=""
}

setup() {
  cp "$root/launch/worker.sh" "$scratch/wfjax-worker.sh" &&
    tar -czf "$scratch/wfjax-job.tar.gz" -C "$root" --exclude=__pycache__ \
      wfjax configs setup.cfg pyproject.toml constraints.txt .python-version README.md &&
    tpus tpu-vm scp "$scratch/wfjax-job.tar.gz" "$scratch/wfjax-worker.sh" "$name:" --worker=all &&
    on_workers all setup
}

run() {
  # In a file, so that no shell on the way can split or expand them.
  printf '%s\0' "${arguments[@]}" > "$scratch/wfjax-job.args" &&
    tpus tpu-vm scp "$scratch/wfjax-job.args" "$name:" --worker=all &&
    on_workers all start
}

# Sets `outcome` to finished, interrupted or failed.
follow() {
  local offset=0 silent_polls=0 statuses state
  outcome=finished
  while [[ -z "$dry_run" ]]; do
    if statuses="$(on_workers all status 2> /dev/null)"; then
      silent_polls=0
      if on_workers 0 "log $offset" > "$scratch/log" 2> /dev/null; then
        cat "$scratch/log"
        offset=$((offset + $(wc -c < "$scratch/log")))
      fi
      # 143 is SIGTERM, after which wfjax has saved. A reboot leaves no exit code.
      if [[ "$statuses" =~ wfjax-status\ (exit\ 143|absent) ]]; then
        outcome=interrupted
      elif [[ "$statuses" =~ wfjax-status\ exit\ [1-9] ]]; then
        outcome=failed
      fi
      [[ "$statuses" == *"wfjax-status running"* ]] || return 0
      [[ "$outcome" != failed ]] || return 0
    elif state="$(node_state)"; then
      # If this call fails too, it is our own connection that is down, and the job goes on.
      silent_polls=$((silent_polls + 1))
      if [[ "$state" =~ ^(|PREEMPTED|TERMINATED|DELETING)$ ]] || ((silent_polls > max_silent_polls)); then
        outcome=interrupted
        return
      fi
    fi
    sleep "$poll_seconds"
  done
}

train() {
  local restarts=0 state
  while true; do
    create
    say "$name is billed until it is deleted. If this script stops, run it again to take the job back up."
    if setup && run; then started=yes && follow; else outcome=failed; fi
    if [[ "$outcome" == failed ]]; then
      # Losing a host looks like a failure to the others, a little before the state says so.
      sleep "$poll_seconds"
      if state="$(node_state)" && [[ "$state" != READY ]]; then outcome=interrupted; fi
    fi
    if [[ "$outcome" != interrupted ]] || ((restarts == max_restarts)); then break; fi
    restarts=$((restarts + 1))
    say "The slice was interrupted. Making a new one (restart $restarts of $max_restarts)."
    delete
  done
  if [[ "$outcome" == failed ]]; then
    on_workers all "log 0 | tail -n 5" >&2 || true
    # A slice that another job holds is not ours to delete.
    [[ -n "$started" || "$(on_workers all status)" != *running* ]] || keep=yes
  fi
  [[ -n "$keep" ]] || delete
  [[ "$outcome" == finished ]] || fail "The job ended as $outcome, and is not tried again. Its checkpoints are kept."
  say "Finished."
}

on_exit() {
  rm -rf "$scratch"
  [[ -z "$billed" || -n "$dry_run" ]] ||
    say "$name may still exist, and is billed until you run: $0 delete --project=$project --zone=$zone --name=$name"
}

scratch="$(mktemp -d)" billed=yes outcome="" started=""
trap on_exit EXIT
case "$command" in
  logs) follow && [[ "$outcome" == finished ]] ;;
  *) "$command" ;;
esac
