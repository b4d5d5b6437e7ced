"""`pytest -p no_skips`: a skip is a failure, unless its reason is the lack of a GPU or of the real samples."""

import re

import pytest

_EXCUSED = re.compile("GPU|CUDA|THREADTONE_TEST_DATA")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _strict((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _strict((yield))


def _strict(report):
    if report.skipped and not hasattr(report, "wasxfail") and not _EXCUSED.search(reason := report.longrepr[2]):
        report.outcome, report.longrepr = "failed", f"No test may be skipped in this run. {reason}"
    return report
