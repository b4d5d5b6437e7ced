"""Run Airflow on one machine, for `make airflow` and the compose file, until a signal comes or a part of it ends.

`airflow standalone` would also open two log servers on every interface, which no setting confines to loopback.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

AIRFLOW = Path(sys.executable).with_name("airflow")
PARTS = (["api-server"], ["dag-processor"], ["scheduler", "--skip-serve-logs"])


def main() -> int:
    port = os.environ.get("AIRFLOW_PORT") or "8080"
    defaults = {
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": port,
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{port}/execution/",
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        # The local executor starts a process for each, and the default is 32.
        "AIRFLOW__CORE__PARALLELISM": "6",
    }
    environment = defaults | dict(os.environ)
    # Airflow's folder holds its keys and the password.
    Path(environment["AIRFLOW_HOME"]).chmod(0o700)
    if code := subprocess.call([AIRFLOW, "db", "migrate"], env=environment):
        return code
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        processes = [stack.enter_context(subprocess.Popen([AIRFLOW, *part], env=environment)) for part in PARTS]
        for process in processes:
            stack.callback(process.terminate)
        passwords = Path(environment["AIRFLOW_HOME"], "simple_auth_manager_passwords.json.generated")
        print(f"Airflow is starting at http://127.0.0.1:{port}. The password of admin is in {passwords}.", flush=True)
        while all(process.poll() is None for process in processes):
            time.sleep(1)
        print("A part of Airflow has ended, so the rest are stopped. Its log above says why.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
