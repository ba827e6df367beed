"""A local Airflow with amble's DAGs, on loopback only: python scripts/local_airflow.py

`airflow standalone` would open log servers on every address, and its children outlive it.
Any `AIRFLOW__*` variable that is already set is kept, except the address.
"""

import argparse
import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
HOST = "127.0.0.1"
COMPONENTS = ("api-server", "dag-processor", "scheduler --skip-serve-logs")


def main() -> None:
    parser = argparse.ArgumentParser(description="Run a local Airflow until Ctrl-C.")
    parser.add_argument("--home", type=Path, default=ROOT / ".cache/airflow", help="its state")
    parser.add_argument("--port", type=int, default=8080)
    options = parser.parse_args()
    home, port = options.home.absolute(), options.port
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        sys.exit(f"Cannot use port {port}: {error.strerror}. Choose another with --port.")
    home.mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds the password and the keys.
    configure(home, port)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        with contextlib.suppress(KeyboardInterrupt):
            serve(home, port)
    finally:
        stop()


def configure(home: Path, port: int) -> None:
    defaults = {
        "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "dags"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__PARALLELISM": "2",
    }
    fixed = {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__API__HOST": HOST,
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": f"http://{HOST}:{port}",
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "SPARK_LOCAL_IP": HOST,
    }
    os.environ.update(defaults | dict(os.environ) | fixed)


def serve(home: Path, port: int) -> None:
    if start("db migrate", home).wait():
        sys.exit(f"Airflow's database could not be set up; see {home / 'db.log'}")
    running = {command.split()[0]: start(command, home) for command in COMPONENTS}
    announced = False
    while not (ended := [name for name, child in running.items() if child.poll() is not None]):
        if not announced and (announced := is_open(port)):
            passwords = home / "simple_auth_manager_passwords.json.generated"
            print(f"Airflow is at http://{HOST}:{port}. Ctrl-C stops it.")
            print(f"Sign in as admin, with the password in {passwords}", flush=True)
        time.sleep(1)
    sys.exit(f"Airflow's {ended[0]} has stopped; see {home / ended[0]}.log")


def start(command: str, home: Path) -> subprocess.Popen[bytes]:
    """In its own session, so that Ctrl-C cannot orphan its children before `stop` sees them."""
    words = command.split()
    with (home / f"{words[0]}.log").open("w") as log:
        return subprocess.Popen(["airflow", *words], stdout=log, stderr=log, start_new_session=True)


def is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def stop() -> None:
    """End every descendant, Spark's processes included."""
    remaining = psutil.Process().children(recursive=True)
    for ending in (signal.SIGTERM, signal.SIGKILL):
        for process in remaining:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(ending)
        _, remaining = psutil.wait_procs(remaining, timeout=5)


if __name__ == "__main__":
    main()
