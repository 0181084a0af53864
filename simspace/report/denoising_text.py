"""The methods paragraph's account of what was removed from the runs."""

from collections import Counter
from collections.abc import Iterator, Sequence

from simspace.settings import Settings
from simspace.stages.participant.estimators import ESTIMATORS
from simspace.stages.participant.estimators.base import Cite
from simspace.values import RunSummary
from simspace.wording import in_words


def describe_denoising(settings: Settings, runs: Sequence[RunSummary], cite: Cite) -> Iterator[str]:
    """Runs that were treated differently, as those of different people may be, are told apart."""
    if any(run.strategy == "ica_aroma" for run in runs):
        yield "The images had been denoised by ICA-AROMA."
    treatments = Counter(_terms(settings, run, cite) for run in runs)
    for terms, count in treatments.most_common():
        if len(treatments) == 1:
            yield f"Each run's nuisance model had {terms}."
        else:
            yield f"In {count} of {len(runs)} runs, the nuisance model had {terms}."
    excluded, censored = sum(run.excluded for run in runs), sum(run.censored for run in runs)
    motion = "for motion"
    if settings.fd_threshold and settings.confounds != "scrubbing":  # which has further rules
        motion += f" (framewise displacement over {settings.fd_threshold:g} mm)"
    reasons = {motion: censored, "as unsteady": excluded - censored}
    parts = [
        f"{count} {'was' if count == 1 else 'were'} excluded {why}"
        for why, count in reasons.items()
        if count
    ]
    if parts:
        yield f"Of {sum(run.volumes for run in runs)} volumes, {in_words(parts)}."


def _terms(settings: Settings, run: RunSummary, cite: Cite) -> str:
    estimator, terms = ESTIMATORS[settings.estimator], []
    if estimator.removes_trend:
        terms.append("a linear trend")
    if run.trends:
        terms += ["linear and quadratic trends", "an exponential decay from the start"]
    period = estimator.drift_period(settings)
    if run.cosines:
        terms.append("the cosine drift terms of the confounds table")
    elif 0 < period <= 2 * run.volumes * run.repetition_time:  # the slowest cosine is half a cycle
        terms.append(f"cosine drift terms slower than {period:g} s")
    else:
        terms.append("no high-pass filter")
    if run.strategy == "partial":
        terms.append(f"regressors made from the confounds {', '.join(run.signals)}")
    elif run.strategy not in ("", "none"):
        terms.append(f"the regressors of nilearn's '{run.strategy}' strategy {cite('nilearn')}")
    elif not run.strategy and run.confounds:  # results of 0.1.0 do not say which
        terms.append("regressors from the confounds table")
    return in_words(terms)
