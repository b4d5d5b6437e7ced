"""Runs in Airflow's environment, once for all tests: each line of input names a DAG to run, and gets a line back."""

import gc
import json
import os
import sys
from datetime import timedelta
from unittest.mock import patch

# Airflow logs to standard output, from the moment that it is imported.
replies = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)


def describe(dag):
    timetable = getattr(dag.timetable, "timetable", dag.timetable)
    return {
        "cron": timetable.expression,
        "catchup": dag.catchup,
        "max_active_runs": dag.max_active_runs,
        "tasks": {
            task.task_id: {"retries": task.retries, "timeout": bool(task.execution_timeout)} for task in dag.tasks
        },
    }


def run(dag, conf, environment, timeout):
    from airflow.models.asset import AssetDagRunQueue, AssetEvent
    from airflow.utils.session import create_session
    from sqlalchemy import select

    first = dag.tasks[0]
    limit = timedelta(seconds=timeout) if timeout else first.execution_timeout
    with patch.dict(os.environ, environment), patch.object(first, "execution_timeout", limit):
        ran = dag.test(run_conf=conf)
    with create_session() as session:
        tasks = {
            ti.task_id + f"[{ti.rendered_map_index}]" * (ti.map_index >= 0): ti
            for ti in ran.get_task_instances(session=session)
        }
        return {
            "state": ran.state,
            "tasks": {name: ti.state for name, ti in tasks.items()},
            "tries": {name: ti.try_number for name, ti in tasks.items()},
            "events": [
                event.extra for event in session.scalars(select(AssetEvent).filter_by(source_run_id=ran.run_id))
            ],
            "queued": session.scalars(select(AssetDagRunQueue.target_dag_id)).all(),
        }


def main():
    from airflow.dag_processing.dagbag import DagBag
    from airflow.utils.db import initdb

    initdb()
    bag = DagBag()
    print(json.dumps({"errors": bag.import_errors, "dags": {d: describe(bag.dags[d]) for d in bag.dags}}), file=replies)
    for line in sys.stdin:
        request = json.loads(line)
        # A run leaves its parameters in the DAG, so each gets a new one, as it does under a scheduler.
        reply = run(DagBag().dags[request.pop("dag")], **request)
        sys.stdout.flush()
        print(json.dumps(reply), file=replies)


if __name__ == "__main__":
    # Airflow builds its API anew for each past version, and the collector keeps walking all of that.
    gc.set_threshold(200_000)
    main()
