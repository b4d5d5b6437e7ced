"""Hourly: fetch what is new in each source, then check the alert rules."""

import sys
from datetime import timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Param, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException

sys.path.append(str(Path(__file__).parent))  # Airflow adds only the top DAG folder, and this may be one inside it.
from threadtone_command import DAG_OPTIONS, CommandError, threadtone

SOURCES = Param(None, type=["null", "array"], items={"type": "string"}, description="In place of the setting `sources`")

with DAG("threadtone_collect", schedule="@hourly", params={"sources": SOURCES}, doc_md=__doc__, **DAG_OPTIONS):

    @task(execution_timeout=timedelta(minutes=5))
    def list_sources(params: dict[str, Any]) -> list[str]:
        listed = threadtone("collect", "--list", "--", *(params["sources"] or ()), check=False)
        if listed.code and not listed.output:
            raise CommandError(listed)
        # A misspelt source fails the run at its end, since a hot list that is not fetched now is gone.
        get_current_context()["ti"].xcom_push("refused", listed.errors if listed.code else "")
        return listed.output.splitlines()

    @task(execution_timeout=timedelta(minutes=45), max_active_tis_per_dag=4, map_index_template="{{ source }}")
    def collect(source: str) -> None:
        get_current_context()["source"] = source  # type: ignore[typeddict-unknown-key]
        threadtone("collect", "--once", "--", source, connections=("reddit", "youtube", "mastodon", "bluesky", "kafka"))

    @task(execution_timeout=timedelta(minutes=10), trigger_rule="all_done")
    def check_alerts() -> None:
        threadtone("alerts", "check", connections=("alerts",))

    # A run takes its state from its last tasks, so check_alerts alone would hide a source that failed.
    @task(execution_timeout=timedelta(minutes=5), trigger_rule="none_failed")
    def all_collected(refused: str) -> None:
        if refused:
            raise AirflowFailException(refused)

    sources = list_sources()
    collected = collect.expand(source=sources)
    [collected, collected >> check_alerts()] >> all_collected(sources["refused"])
