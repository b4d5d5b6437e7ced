"""Daily: score the model on the test labels, and fail if its answers have drifted."""

import sys
from datetime import timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Param, task
from airflow.sdk.exceptions import AirflowFailException

sys.path.append(str(Path(__file__).parent))  # Airflow adds only the top DAG folder, and this may be one inside it.
from threadtone_command import DAG_OPTIONS, answer, flags

PARAMS = {
    "recent_days": Param(None, type=["null", "integer"], minimum=1, description="Up to the latest comment"),
    "reference_days": Param(None, type=["null", "integer"], minimum=1, description="Just before the recent ones"),
}

with DAG("threadtone_monitor", schedule="0 5 * * *", params=PARAMS, doc_md=__doc__, **DAG_OPTIONS):

    @task(execution_timeout=timedelta(hours=2), multiple_outputs=False)
    def evaluate() -> dict[str, Any]:
        return answer("evaluate")

    @task(execution_timeout=timedelta(minutes=30), multiple_outputs=False)
    def check_drift(params: dict[str, Any]) -> dict[str, Any]:
        found = answer("drift", *flags(recent_days=params["recent_days"], reference_days=params["reference_days"]))
        if found["drifted"]:
            # A failure is what Airflow tells people of. This kind is not retried.
            raise AirflowFailException(found["reason"])
        return found

    evaluate()
    check_drift()
