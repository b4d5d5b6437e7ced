"""Running a model so that one comment cannot stop the others."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice

from ..core.analysis import Analysis, Model, Passage
from ..core.errors import ModelError, ThreadtoneError, UnavailableNetworkError
from ..core.spans import check_spans

_PROBE = Passage("This works well.")


def analyze_each(
    model: Model, passages: Sequence[Passage], under_way: Callable[[], object] = bool
) -> list[Analysis | Exception]:
    """Each passage's analysis, or the exception that it alone causes.

    A passage whose network cannot be loaded gets an `UnavailableNetworkError`, and should stay queued.
    Raises if the model fails on a plain sentence too: then the comments are not to blame, and must stay queued.
    `under_way` is called at the first result, if one comes, by when the engine has been handed more to do.
    """
    try:
        return [*_analyze(model, passages, under_way)]
    except UnavailableNetworkError as error:
        others = iter(analyze_each(model, [passage for passage in passages if passage.text not in error.texts]))
        return [error if passage.text in error.texts else next(others) for passage in passages]
    except ModelError:
        raise
    except Exception as error:
        try:
            # The probe's own network may be missing, which says nothing of the one that failed.
            with suppress(UnavailableNetworkError):
                _analyze(model, [_PROBE])
        except ThreadtoneError:
            raise
        except Exception as fault:
            raise ThreadtoneError(f"The model fails on any text: {fault!r}\nCheck --model and --device.") from fault
        if len(passages) == 1:
            return [error]
    half = len(passages) // 2
    return analyze_each(model, passages[:half]) + analyze_each(model, passages[half:])


def _analyze(model: Model, passages: Sequence[Passage], under_way: Callable[[], object] = bool) -> list[Analysis]:
    results = iter(model.pipe(passages))
    analyses = list(islice(results, 1))
    under_way()
    analyses += results
    for passage, analysis in zip(passages, analyses, strict=True):
        check_spans(passage.text, analysis)
    return analyses
