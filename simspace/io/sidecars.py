"""What each output holds, for its JSON sidecar and for the manual."""

from collections.abc import Iterable
from pathlib import Path

from simspace.io.files import stem, write_json
from simspace.version import __version__

OUTPUTS = {
    "similarity.npz": "regions, conditions, and their matrices of 1 - distance",
    "patterns.npz": "Each condition's mean pattern, and each region's usable voxels",
    "regions.tsv": "Each region's size, coverage and split-half reliability",
    "accuracy.tsv": "Cross-validated, balanced classification accuracy in each region",
    "spheres.npz": "The patterns and maps that the group searchlight reads",
    "statmap": "A searchlight map, or its t or family-wise p (pvoxel, pcluster)",
    "peaks.tsv": "Peaks of significant clusters or, in an untested map, of its top 1%",
    "stack.npz": "Everyone's dissimilarities, aligned by name",
    "rdms.hdf5": "The same, for rsatoolbox.rdm.load_rdm",
    "alignment.tsv": "Each participant's conditions in the consensus (--unlabelled)",
    "weights.tsv": "Each participant's weight in each region's compromise",
    "quality.tsv": "Each compromise's quality, its null, and the test of agreement",
    "axes.tsv": "Each compromise's axes, tested in turn until one is not significant",
    "coordinates.tsv": "Conditions on the first three axes, with 95% bootstrap ellipses",
    "projections.tsv": "Participants' conditions projected into the compromise",
    "modelprojections.tsv": "Models projected into the featured region's compromise",
    "rv.tsv": "RV coefficients between participants",
    "demoss.tsv": "Each participant's DEMOSS result in each region",
    "demossgroup.tsv": "The group's DEMOSS scores and their tests",
    "assignments.tsv": "The decoded label of each condition, and the next best",
    "confusions.tsv": "How often DEMOSS gave each condition each label",
    "modelmatch.tsv": "Like demoss.tsv, with a model as the template",
    "modelmatchgroup.tsv": "Like demossgroup.tsv, with a model as the template",
    "modelassignments.tsv": "Like assignments.tsv, with a model as the template",
    "accuracies.tsv": "Every participant's classification accuracy",
    "predictions.tsv": "The classifier's confusions, summed over participants",
    "models.tsv": "Mean model fits, noise ceilings and tests",
    "modelfits.tsv": "Each participant's model fits",
    "modeldifferences.tsv": "Two-sided tests between models",
    "differences.tsv": "Groups and covariates against participants' spaces",
    "sessions.tsv": "Each participant's correlation between odd and even sessions",
    "reliability.tsv": "The mean of those correlations, and its test",
    "regionpairs.tsv": "How well one person's region correlates with other people's",
}
COLUMNS = {
    "n_voxels": "Usable voxels or vertices",
    "coverage": "The share of the region that has usable data",
    "reliability": "Correlation of odd and even runs' patterns, each voxel centred",
    "accuracy": "The share correct, from 0 to 1",
    "chance": "The accuracy expected without information",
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
    "partial_fit": "The fit with the other models held constant",
    "r_squared": "The share explained of what the nuisance variables leave",
}


def write_sidecar(path: Path, columns: Iterable[str] = ()) -> Path:
    fallback = "The values behind the report's figures"
    description = OUTPUTS.get("statmap" if "statmap" in path.name else path.name, fallback)
    content: dict[str, object] = {"Description": description, "SoftwareVersion": __version__}
    content |= {name: {"Description": COLUMNS[name]} for name in columns if name in COLUMNS}
    return write_json(path.with_name(f"{stem(path)}.json"), content)
