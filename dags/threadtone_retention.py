"""Daily: erase comments past the ages in the Airflow variable `threadtone_retention`. With none, erase nothing."""

import json
import sys
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Param, Variable, task
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

sys.path.append(str(Path(__file__).parent))  # Airflow adds only the top DAG folder, and this may be one inside it.
from threadtone_command import DAG_OPTIONS, flags, threadtone

PARAMS = {"dry_run": Param(False, type="boolean", description="Count what would go, and erase nothing")}

with DAG("threadtone_retention", schedule="0 2 * * *", params=PARAMS, doc_md=__doc__, **DAG_OPTIONS):

    @task(execution_timeout=timedelta(minutes=5))
    def list_ages() -> list[dict[str, str]]:
        written = Variable.get("threadtone_retention", default="") or "{}"
        with suppress(ValueError):
            if isinstance(ages := json.loads(written), dict) and all(isinstance(age, str) for age in ages.values()):
                return [{"platform": platform, "age": age} for platform, age in ages.items()]
        raise AirflowFailException(
            f"The Airflow variable threadtone_retention is {written!r}. Write an age for each platform, with * for "
            'all of them: {"*": "1y", "youtube": "30d"}'
        )

    @task(execution_timeout=timedelta(hours=2), max_active_tis_per_dag=1)
    def forget(platform: str, age: str, params: dict[str, Any]) -> None:
        selection = flags(older_than=age, platform=None if platform == "*" else platform)
        threadtone("forget", *selection, "--dry-run" if params["dry_run"] else "--yes")

    @task(execution_timeout=timedelta(hours=2))
    def analyze_replies(params: dict[str, Any]) -> None:
        """Those that have lost their parent or their title."""
        if params["dry_run"]:
            raise AirflowSkipException("Nothing was erased.")
        threadtone("analyze", "--retry")

    forget.expand_kwargs(list_ages()) >> analyze_replies()
