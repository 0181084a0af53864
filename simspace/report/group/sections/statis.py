"""Whether people agree."""

from functools import partial

from pandas import DataFrame, Series

from simspace.methods.inference import ALPHA
from simspace.plotting.regions import plot_regions
from simspace.plotting.statis import plot_projections
from simspace.report.group.context import Group, add_by_region
from simspace.report.page import Page, Section
from simspace.report.references import Methods
from simspace.report.verdicts import (
    MOST_NAMES,
    filled,
    in_region,
    leading,
    not_tested,
    place,
    region_names,
    significant,
    verdict,
)
from simspace.stages.group.statis import FeaturedCompromise, StatisResult
from simspace.values import Stack
from simspace.wording import listing

PLACE = 10
_AXES_SHOWN = 8
_ABSENT_IN_OLD_RESULTS = {
    "n_agreeing": float("nan"),
    "p_beyond_amplitude": float("nan"),
    "p_beyond_amplitude_corrected": float("nan"),
    "beyond_amplitude_note": "these results predate the test",
}


def add_to(page: Page, group: Group) -> None:
    if not (result := group.results.get(StatisResult)):
        return
    page.notes += result.summary.notes
    if not (featured := result.summary.featured):
        return
    section, quality = page.add_section("Agreement between participants"), result.quality
    if "n_agreeing" not in quality:
        quality = quality.assign(**_ABSENT_IN_OLD_RESULTS)
    is_tested = significant(quality) is not None
    if not is_tested:
        lines = section.text if group.stack.over_time else section.answer
        lines.append(not_tested(quality, "Agreement"))
    elif group.stack.over_time:
        claim = "agree on which distant moments of the movie are alike"
        no = f"There is no evidence that people's spaces {claim}"
        section.answer.append(verdict(quality, "mean_rv", f"People's spaces {claim}", no))
    else:
        section.answer.append(_agreement(quality))
        _amplitude(section, quality)
    advice = ", so judge it by its test" if quality.p_value.notna().any() else ""
    section.text.append(
        "Agreement is the mean RV coefficient between participants' spaces. Noise alone can"
        f" make it high{advice}. The compromise is the weighted mean of those spaces that STATIS"
        " finds."
    )
    if is_tested or not group.stack.over_time:
        add_by_region(
            page,
            section,
            group,
            quality,
            value="mean_rv",
            title="Agreement (RV)",
            name="agreementbrain",
        )
    own = leading(quality, "mean_rv")
    _show_quality(section, quality, own)
    if own.p_corrected <= ALPHA and not own.n_agreeing <= own.n_participants / 2:
        _name_outliers(section, result, own.region)
    if not own.p_corrected > ALPHA:
        _show_projections(section, result, own.region, featured.region)
    _describe(page.methods, featured, quality, group.stack)


def _agreement(quality: DataFrame) -> str:
    """People are said to agree only where most of them do on their own."""
    found = quality[quality.p_corrected <= ALPHA]
    few = found[found.n_agreeing <= found.n_participants / 2]
    agree = "People's spaces agree"
    if few.empty:
        return verdict(quality, "mean_rv", agree, "There is no evidence that people's spaces agree")
    counts = _own_counts(few)
    caveat = "so it may rest on a few people, or be weak in everyone."
    if len(few) == len(found):
        above = verdict(quality, "mean_rv", "Agreement is above chance", "")
        return f"{above} But only {counts} show it on their own, {caveat}"
    most = quality.assign(p_corrected=quality.p_corrected.mask(quality.region.isin(few.region), 1))
    return (
        f"{verdict(most, 'mean_rv', agree, '')} Agreement is also above chance in"
        f" {region_names(few, 'mean_rv')}, but there only {counts} show it on their own, {caveat}"
    )


def _own_counts(rows: DataFrame) -> str:
    low, high = int(rows.n_agreeing.min()), int(rows.n_agreeing.max())
    count = str(low) if low == high else f"{low} to {high}"
    return f"{count} of {rows.n_participants.max()} participants"


def _amplitude(section: Section, quality: DataFrame) -> None:
    """Whether the agreement could be that of one pattern, evoked more or less strongly."""
    found = quality[quality.p_corrected <= ALPHA]
    p_values = found.p_beyond_amplitude_corrected
    subject = "one pattern whose amplitude varies across conditions"

    def where(rows: DataFrame) -> str:
        return f" in {region_names(rows, 'mean_rv')}" if len(rows) < len(found) else ""

    if len(rows := found[p_values <= ALPHA]):
        section.details.append(f"The agreement{where(rows)} goes beyond {subject}.")
    if len(rows := found[p_values > ALPHA]):
        section.answer.append(
            f"The agreement{where(rows)} may be no more than {subject}, as with attention or time"
            " on task."
        )
    if len(rows := found[p_values.isna()]):
        section.details.append(
            f"Whether the agreement{where(rows)} goes beyond {subject} was not tested:"
            f" {rows.beyond_amplitude_note.iloc[0]}."
        )


def _show_quality(section: Section, quality: DataFrame, own: Series) -> None:
    has_null = own.null_quality > 0
    draw = partial(plot_regions, quality, "quality", label="quality of the compromise")
    advice = "read it against the dashed null" if has_null else "by itself it is no evidence"
    section.add_picture("quality", draw, f"Quality can be high on noise alone, so {advice}.")


def _name_outliers(section: Section, result: StatisResult, region: str) -> None:
    weights = in_region(result.weights, region)
    if len(odd := weights[weights.outlier]):
        names = listing(odd.participant_id, MOST_NAMES)
        section.answer.append(
            f"Disagreeing with the group{place(result.quality, region)}: {names}. Noisy data or"
            " few usable volumes can cause that too."
        )


def _show_projections(section: Section, result: StatisResult, region: str, stored: str) -> None:
    """An earlier release may have kept projections only for the region `stored`."""
    for name, rows_in, who, remark in (
        ("projections", result.projections_in, "Participants", "Long spokes are disagreement."),
        ("modelprojections", result.model_projections_in, "Models", "They had no part in it."),
    ):
        shown = region if len(rows_in(region)) else stored
        if len(rows := rows_in(shown)):
            section.add_picture(
                name,
                partial(plot_projections, result.coordinates, rows, region=shown),
                f"{who} projected into the compromise{place(result.quality, shown)}. {remark}",
            )
    axes = in_region(result.axes, region).drop(columns="region").head(_AXES_SHOWN)
    section.add_table(f"The compromise's first axes{place(result.quality, region)}.", filled(axes))


def _describe(
    methods: Methods, featured: FeaturedCompromise, quality: DataFrame, stack: Stack
) -> None:
    if featured.from_patterns:
        methods.add(
            "Participants' cross-product matrices were combined by STATIS"
            f" {methods.cite('lavit', 'shinkareva')}. As an addition of simspace, each voxel"
            " was first centred across conditions."
        )
    else:
        methods.add(
            f"Participants' dissimilarities were combined by DISTATIS {methods.cite('abdi')}."
        )
    if quality.p_value.notna().any() and stack.over_time:
        methods.add(
            "Agreement was tested on the similarities of moments that were not close in time, less"
            " their fit to each participant's denoised, autocorrelated noise, by shifting each"
            " participant's moments circularly."
        )
    elif quality.p_value.notna().any():
        methods.add(
            "Agreement (the mean RV coefficient) was tested by relabelling each participant's"
            " conditions."
        )
        if quality.n_agreeing.notna().any():
            methods.add(
                "Each participant's agreement with the others' mean was tested against random"
                " rotations of their space."
            )
        if quality.p_beyond_amplitude.notna().any():
            methods.add(
                "Agreement was tested again after removing, in each participant and region, the"
                " single pattern whose amplitude best explained the conditions."
            )
        if stack.noise is not None:
            methods.add("These nulls were widened for unequal noise among conditions.")
