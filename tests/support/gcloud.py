"""A stand-in for `gcloud compute tpus`, whose workers are folders and local processes.

It accepts only flags from gcloud's reference. STAND_IN names the folder that holds its state.
"""

import json
import os
import pathlib
import shutil
import signal
import subprocess
import sys

CREATE = {"accelerator-type", "scopes", "service-account", "spot"}
FLAGS = {
    "tpu-vm create": CREATE | {"version"},
    "queued-resources create": CREATE | {"node-id", "runtime-version"},
    "tpu-vm list": {"format"},
    "queued-resources list": {"format"},
    "tpu-vm delete": set(),
    "queued-resources delete": {"force"},
    "tpu-vm scp": {"worker"},
    "tpu-vm ssh": {"worker", "command"},
}


def end_workers(cloud, node_state):
    """Kills what runs on the workers and wipes their disks, as preemption and deletion do."""
    (cloud / "tpu-vm").write_text(node_state)
    for home in cloud.glob("worker*"):
        for process in pathlib.Path("/proc").glob("[0-9]*"):
            try:
                if f"HOME={home}".encode() in (process / "environ").read_bytes().split(b"\0"):
                    os.kill(int(process.name), signal.SIGKILL)
            except OSError:
                continue
        shutil.rmtree(home, ignore_errors=True)


def main(cloud, arguments):
    with (cloud / "calls").open("a") as calls:
        print(json.dumps(arguments), file=calls)
    words = [each for each in arguments if not each.startswith("--")]
    flags = dict(each[2:].partition("=")[::2] for each in arguments if each.startswith("--"))
    (kind, verb), operands = words[2:4], words[4:]
    assert words[:2] == ["compute", "tpus"] and flags.keys() >= {"project", "zone"}
    assert flags.keys() - {"project", "zone", "quiet"} <= FLAGS[f"{kind} {verb}"], flags
    state = {
        name: (cloud / name).read_text() if (cloud / name).exists() else ""
        for name in ("tpu-vm", "queued-resources")
    }

    if verb == "list":
        print(f"another\tREADY\nwfjax\t{state[kind]}" if state[kind] else "another\tREADY")
    elif verb == "create":
        assert not any(state.values()), "It already exists."
        (cloud / kind).write_text("ACTIVE")
        (cloud / "tpu-vm").write_text("READY")
        for worker in range(int(flags["accelerator-type"].split("-")[1]) // 8):
            (cloud / f"worker{worker}").mkdir()
    elif verb == "delete":
        assert kind == "queued-resources" or not state["queued-resources"], "Delete its request."
        (cloud / kind).write_text("")
        end_workers(cloud, "")
    else:
        assert state["tpu-vm"] == "READY", "No route to host."
        homes = sorted(cloud.glob("worker*"))
        for index, home in enumerate(homes):
            if flags["worker"] not in ("all", str(index)):
                continue
            if verb == "scp":
                assert operands[-1] == "wfjax:"
                for path in operands[:-1]:
                    shutil.copy(path, home)
            else:
                own = {"HOME": str(home), "WORKER": str(index), "WORKERS": str(len(homes))}
                subprocess.run(
                    ["bash", "-c", flags["command"]], cwd=home, env=os.environ | own, check=True
                )


if __name__ == "__main__":
    main(pathlib.Path(os.environ["STAND_IN"]), sys.argv[1:])
