"""The JSON sidecar of each output, with what its columns mean."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from simspace.io.files import stem, write_json
from simspace.version import __version__

COLUMNS = {
    "n_voxels": "Usable voxels or vertices",
    "coverage": "The share of the region that has usable data",
    "reliability": "Correlation of odd and even runs' patterns, each voxel centred",
    "accuracy": "The share correct, from 0 to 1",
    "chance": "The accuracy expected without information",
    "train": "The level of --cross-column that the classifier was trained on",
    "test": "The level that it was tested on, in other runs",
    "same": "The mean correlation of a condition's patterns at the two levels, each voxel centred",
    "different": "The same for different conditions",
    "geometry": "The Pearson correlation of the two levels' distances, from different runs",
    "alignment": "anatomical matches voxels by position; statis uses a SharedSpace",
    "n_components": "The axes of the shared space: the median over its folds",
    "shrinkage": "Of the covariance that whitens each person's voxels: the median over the folds",
    "p_value": "Uncorrected; never 0",
    "p_corrected": "Family-wise: by the maximum statistic, or Bonferroni for the binomial test",
    "p_fdr": "Benjamini-Hochberg across the same family",
    "p_cluster": "Family-wise, by cluster mass",
    "note": "Why a value in this row is n/a",
    "prevalence": "The estimated share of people who show the effect",
    "prevalence_lower": "Its one-sided 95% lower bound",
    "weight": "Sums to 1 over participants",
    "negative": "The weight came out negative and was set to 0",
    "typicality": "Correlation with the others' mean distances",
    "outlier": "Far less typical than the rest (p < .01, Bonferroni over participants)",
    "quality": "The first eigenvalue's share of the RV matrix",
    "null_quality": "The mean quality when each participant's conditions are relabelled",
    "mean_rv": "The mean RV coefficient between participants: the statistic that is tested",
    "n_agreeing": "Participants whose own agreement with the others has p <= .05",
    "p_beyond_amplitude": "For agreement that is more than one pattern at different strengths",
    "ellipse_11": "With _12 and _22, the matrix E of the ellipse x' inv(E) x = 1",
    "n_conditions": "Conditions that were scored",
    "correlation": "Pearson correlation of off-diagonal entries; in DEMOSS, of the best labelling",
    "true_correlation": "The same for the true labelling",
    "true_rank": "Labellings that fit at least as well as the true one, which counts as 1",
    "exact": "The labelling is provably the best",
    "n_starts": "Independent starts of the heuristic search",
    "n_best": "Starts that reached the best value",
    "null": "rerun, sequential or shared relabelling: see the manual's methods",
    "confidence": "The estimated probability that the label is right",
    "fit": "The agreement of the model with the distances, by --model-measure",
    "ceiling_lower": "The fit of the other participants' mean",
    "ceiling_upper": "The fit of all participants' mean",
    "n_significant": "Participants whose own relabelling test has p <= .05",
    "partial_fit": "The fit with the other models held constant",
    "n_positive": "Participants whose fit is above zero",
    "p_participants": "For new participants who see these conditions; uncorrected",
    "p_participants_corrected": "Family-wise across regions and models, by the maximum statistic",
    "p_participants_fdr": "Benjamini-Hochberg across the same family",
    "participants_se": "The standard error over participants",
    "participants_lower": "With participants_upper, the 95% interval for new participants",
    "p_generalised": "For new participants who see new conditions; uncorrected",
    "p_generalised_corrected": "Family-wise across regions and models, by Holm's method",
    "p_generalised_fdr": "Benjamini-Hochberg across the same family",
    "generalised_se": "The standard error over participants and conditions",
    "generalised_lower": "With generalised_upper, the 95% interval for new conditions too",
    "explained": "The share of variance that the weighted models predict, cross-validated",
    "model_weight": "For models of equal variance; sums to 1 over models, unless all are 0",
    "share_alone": "The share of variance that this model predicts by itself, cross-validated",
    "unique_share": "The predicted share of variance that is lost without this model",
    "isc": "Correlation over time with the other participants' mean, averaged over voxels",
    "pattern_isc": "Correlation over voxels with the other participants' mean, averaged over time",
    "pattern_voxels": "The voxels that every participant has",
    "r_squared": "The share explained of what the nuisance variables leave",
    "z_score": "The difference in shape, over its standard error",
    "n_pairs": "Pairs of conditions that differ, after correction",
    "highest_in": "The group in which it is highest, relative to the rest of the matrix",
    "lowest_in": "The group in which it is lowest",
}


def write_sidecar(
    path: Path,
    description: str,
    columns: Iterable[str] = (),
    further: Mapping[str, object] | None = None,
) -> Path:
    content: dict[str, object] = {"Description": description, "SoftwareVersion": __version__}
    content |= further or {}
    content |= {name: {"Description": COLUMNS[name]} for name in columns if name in COLUMNS}
    return write_json(path.with_name(f"{stem(path)}.json"), content)
