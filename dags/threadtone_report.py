"""Weekly: mail a report on each subject in the Airflow variable `threadtone_reports`. With none, send nothing."""

import json
import sys
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Param, Variable, task
from airflow.sdk.exceptions import AirflowFailException

sys.path.append(str(Path(__file__).parent))  # Airflow adds only the top DAG folder, and this may be one inside it.
from threadtone_command import DAG_OPTIONS, flags, threadtone

PARAMS = {
    "since": Param("7d", type=["null", "string"], description="A date, a time or an age"),
    "until": Param(None, type=["null", "string"], description="A date, a time or an age"),
}


def _are_names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


with DAG("threadtone_report", schedule="0 7 * * 1", params=PARAMS, doc_md=__doc__, **DAG_OPTIONS):

    @task(execution_timeout=timedelta(minutes=5))
    def list_subjects() -> list[dict[str, Any]]:
        written = Variable.get("threadtone_reports", default="") or "{}"
        with suppress(ValueError):
            if isinstance(wanted := json.loads(written), dict) and all(map(_are_names, wanted.values())):
                return [{"subject": subject, "rivals": rivals} for subject, rivals in wanted.items()]
        raise AirflowFailException(
            f"The Airflow variable threadtone_reports is {written!r}. Write each subject with a list of its rivals, "
            'which may be empty: {"Brewlark": ["Tinwick"], "Foldo": []}'
        )

    @task(execution_timeout=timedelta(minutes=30), max_active_tis_per_dag=1)
    def send(subject: str, rivals: list[str], params: dict[str, Any]) -> None:
        options = [*flags(since=params["since"], until=params["until"]), *(f"--against={name}" for name in rivals)]
        threadtone("report", "--send", *options, "--", subject, connections=["reports", "judge"])

    send.expand_kwargs(list_subjects())
