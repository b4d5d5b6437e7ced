"""The gate: a candidate is promoted only on a real gain, and the reason is stored either way."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.analysis import Model
from ..core.errors import ThreadtoneError
from ..core.settings import Settings
from ..models.manifest import read_manifest
from ..storage.db.database import Database
from ..storage.versions.checks import Figures, Outcome, Verdict, list_verdicts, save_check, standings
from ..storage.versions.registry import find_version, promoted_versions
from . import material
from .cases import Case
from .comparison import OWN, SHIPPED, figures_of, shows_gain
from .material import fingerprint, settled_labels
from .scores import score_own, score_shipped
from .versions import Place, current_place, folder_of, load, promote_if_sound


@dataclass(frozen=True, slots=True)
class Gated:
    verdict: Verdict | None
    """None when there is neither a candidate nor a test label."""
    promoted: bool = False


def run_gate(db: Database, settings: Settings, name: str | None = None, *, promote: bool = False) -> Gated:
    """Judge the named version, or the candidate. With neither, score the current model. Safe to repeat."""
    over, test = promoted_versions(db), held_out(db, settings)
    current = current_place(db, settings)
    candidates = (each.version for each in standings(db) if each.status == "candidate")
    candidate = find_version(db, name) if name else next(candidates, None)
    if candidate is None and not test:
        return Gated(None)
    baseline = read_manifest(current).version
    if candidate is None or candidate.version == baseline:
        return Gated(_scored(db, settings, current, baseline, test))
    verdict = _judged(db, settings, candidate.version, current, baseline, [d for each in test if (d := each.drawn())])
    if not promote or verdict.outcome != "passed":
        return Gated(verdict)
    promoted = promote_if_sound(db, settings, verdict.version, verdict.reason, over=over)
    if not promoted and promoted_versions(db)[:1] != [verdict.version]:
        raise ThreadtoneError(f"The current model changed while {verdict.version} was judged. Evaluate it again.")
    return Gated(verdict, promoted)


def held_out(db: Database, settings: Settings) -> list[Case]:
    """The labels to score a model on: the random ones once there are enough. Only those ever judge a candidate."""
    labels = settled_labels(db)
    return labels.random if len(labels.random) >= settings.gate_min_labels else list(labels.test)


def compare(db: Database, model: Model, baseline: Model | None, test: Sequence[Case]) -> Figures:
    models = [model, baseline] if baseline else [model]
    return {
        OWN: figures_of(*(score_own(db, each, test) for each in models)),
        SHIPPED: figures_of(*(score_shipped(each, material.shipped("test")) for each in models)),
    }


def _scored(db: Database, settings: Settings, place: Place, version: str, test: Sequence[Case]) -> Verdict:
    stamp = fingerprint(test)
    if earlier := _earlier(db, version, None, stamp):
        return earlier
    picked = "" if all(case.drawn() == case for case in test) else ", not all drawn at random"
    reason = f"There is no candidate. The current model was scored on {len(test):,} test labels{picked}."
    verdict = Verdict(version, None, "scored", reason, compare(db, load(place, settings), None, test), stamp)
    save_check(db, verdict)
    return verdict


def _judged(
    db: Database, settings: Settings, version: str, current: Place, baseline: str, test: Sequence[Case]
) -> Verdict:
    stamp = fingerprint(test)
    earlier = _earlier(db, version, baseline, stamp)
    outcome: Outcome = "waiting"
    figures: Figures = {}
    reason = (
        f"The gate needs {settings.gate_min_labels:,} test labels that were drawn at random, and has {len(test):,}. "
        "Audit a subject, label more on the Review page, or import a sample with `threadtone labels import --random`."
    )
    if len(test) >= settings.gate_min_labels:
        known = earlier.figures if earlier else None
        figures = known or compare(db, load(folder_of(db, version), settings), load(current, settings), test)
        passed, reason = shows_gain(figures, settings.gate_tolerance)
        outcome = "passed" if passed else "rejected"
        reason += f" Judged on {len(test):,} test labels."
    verdict = Verdict(version, baseline, outcome, reason, figures, stamp)
    if earlier is None or earlier.outcome != outcome:
        save_check(db, verdict)
    return verdict


def _earlier(db: Database, *key: str | None) -> Verdict | None:
    alike = (
        each for each in reversed(list_verdicts(db)) if (each.version, each.baseline, each.test_fingerprint) == key
    )
    return next(alike, None)
