"""A Slurm of one node, on loopback."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path


def unavailable():
    """Why none can be started here, or nothing."""
    if not all(
        shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
        for name in ("slurmctld", "slurmd", "sbatch", "munged")
    ):
        return "Slurm is not installed"
    if os.geteuid() != 0:
        return "Slurm's daemons need root"
    return "" if socket.gethostbyname(socket.gethostname()).startswith("127.") else "the host's name is not on loopback"


def wait_for(condition, what, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, f"no {what}"
        time.sleep(0.1)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def cluster():
    """Yields the path of its configuration."""
    host = socket.gethostname().split(".")[0]
    address = socket.gethostbyname(socket.gethostname())
    with tempfile.TemporaryDirectory(dir="/tmp") as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "slurm.conf").write_text(f"""
ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={free_port()}
SlurmdPort={free_port()}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
ProctrackType=proctrack/pgid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
MpiDefault=none
MailProg=/bin/true
NodeName={host} NodeAddr={address} CPUs=2
PartitionName=all Nodes={host} Default=YES State=UP
""")
        environment = os.environ | {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": f"{os.environ['PATH']}:/usr/sbin"}
        log = stack.enter_context((folder / "log").open("w"))

        def start(*command):
            daemon = stack.enter_context(subprocess.Popen(command, env=environment, stdout=log, stderr=log))
            stack.callback(daemon.terminate)

        def is_idle():
            return (
                subprocess.run(
                    ["sinfo", "-ho", "%T"], env=environment, capture_output=True, text=True, check=False
                ).stdout.strip()
                == "idle"
            )

        subprocess.run(["mungekey", "--create", "--keyfile", folder / "key"], env=environment, check=True)
        start(
            "munged",
            "-F",
            "--force",
            *(
                f"--{option}={folder}/{option.split('-')[0]}"
                for option in ("key-file", "socket", "pid-file", "seed-file")
            ),
        )
        wait_for((folder / "socket").exists, "munge")
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(is_idle, "idle node", 40)
        yield environment["SLURM_CONF"]
