"""Weekly, and as soon as enough labels are new: judge, retrain, evaluate, promote and backfill."""

import sys
from datetime import timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Asset, AssetOrTimeSchedule, CronTriggerTimetable, Param, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

sys.path.append(str(Path(__file__).parent))  # Airflow adds only the top DAG folder, and this may be one inside it.
from threadtone_command import DAG_OPTIONS, answer, flags, threadtone

NEW_LABELS = Asset("threadtone_new_labels")
DRAWN_SHARE = 0.6
SCHEDULE = AssetOrTimeSchedule(timetable=CronTriggerTimetable("0 3 * * 0", timezone="UTC"), assets=NEW_LABELS)
PARAMS = {
    "budget": Param(500, type="integer", minimum=0, description="The most comments for the judge to read"),
    "min_new": Param(None, type=["null", "integer"], minimum=0, description="Train only if this many labels are new"),
    "steps": Param(None, type=["null", "integer"], minimum=1, description="The most steps of training"),
}

with DAG("threadtone_labels", schedule="30 * * * *", doc_md="Hourly: are enough labels new to retrain?", **DAG_OPTIONS):

    @task(execution_timeout=timedelta(minutes=10), inlets=[NEW_LABELS], outlets=[NEW_LABELS])
    def count_labels() -> None:
        """The asset gets an event unless this is skipped."""
        status, context = answer("labels", "status"), get_current_context()
        if not status["ready"]:
            raise AirflowSkipException(f"{status['new']} labels are new, and retraining takes {status['needed']}.")
        # Labels count as new until a retraining ends well. One that is slow, or fails, must not be started every hour.
        counts = {"labels": status["labels"], "new": status["new"]}
        if [event.extra for event in context["inlet_events"][NEW_LABELS].ascending(False).limit(1)] == [counts]:
            raise AirflowSkipException("These labels have had their event.")
        context["outlet_events"][NEW_LABELS].extra = counts

    count_labels()

with DAG("threadtone_retrain", schedule=SCHEDULE, params=PARAMS, doc_md=__doc__, **DAG_OPTIONS):

    @task(execution_timeout=timedelta(hours=4))
    def judge(params: dict[str, Any]) -> None:
        # New labels may start several runs a day, and each would spend the budget again.
        if get_current_context()["triggering_asset_events"] or not params["budget"]:
            raise AirflowSkipException("This run works with the labels that are there.")
        if not answer("labels", "status", connections=["judge"])["judge"]:
            raise AirflowSkipException("No judge is set up.")
        # The gate tests only on random draws, and the judge answers those first.
        threadtone("labels", "draw", str(round(DRAWN_SHARE * params["budget"])))
        threadtone("judge", *flags(budget=params["budget"]), connections=["judge"])

    @task(execution_timeout=timedelta(minutes=5))
    def judged() -> None:
        """A run ends as its last tasks do. Without this one, a judge that failed would go unnoticed."""

    # Labels that are there are learnt whatever became of the judge.
    @task(execution_timeout=timedelta(hours=4), multiple_outputs=False, trigger_rule="all_done")
    def retrain(params: dict[str, Any]) -> dict[str, Any]:
        return answer("retrain", *flags(min_new=params["min_new"], steps=params["steps"]))

    # It runs even if nothing was trained: an earlier candidate may have been waiting for test labels.
    @task(execution_timeout=timedelta(hours=2), multiple_outputs=False)
    def evaluate() -> dict[str, Any]:
        return answer("evaluate")

    @task(execution_timeout=timedelta(hours=2), multiple_outputs=False)
    def promote(verdict: dict[str, Any]) -> dict[str, Any]:
        if verdict["outcome"] != "passed":
            raise AirflowSkipException(verdict["reason"])
        # The gate reuses its figures. It is given no version, so that a retry cannot undo someone's rollback.
        return answer("evaluate", "--promote")

    # It runs even if nothing was promoted, to finish an earlier backfill or to follow a rollback.
    @task(execution_timeout=timedelta(hours=12), multiple_outputs=False, trigger_rule="none_failed")
    def backfill() -> dict[str, Any]:
        return answer("reanalyze")

    trained = retrain()
    judge() >> [judged(), trained]
    promote(trained >> evaluate()) >> backfill()
