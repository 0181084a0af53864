"""One participant's page, made to reveal mistakes before they reach the group."""

from collections.abc import Sequence

from simspace.io.movies import StoredMovie
from simspace.io.results import ResultFiles
from simspace.report.methods_text import close_methods, open_methods
from simspace.report.page import Page
from simspace.report.participant.classification import add_classification
from simspace.report.participant.cross import add_levels
from simspace.report.participant.movie import add_movie
from simspace.report.participant.patterns import add_design
from simspace.report.participant.similarity import add_regions, add_similarity
from simspace.report.searchlight import add_searchlight
from simspace.report.verdicts import counted_regions
from simspace.settings import Settings
from simspace.stages.anatomy import own_anatomy
from simspace.stages.participant.similarity import SimilarityResult
from simspace.wording import CONDITIONS_CALLED, counted


def participant_page(result_files: Sequence[str], settings: Settings, notes: Sequence[str]) -> Page:
    results = ResultFiles(result_files)
    similarity = results.require(SimilarityResult)
    spaces, quality = similarity.spaces, similarity.quality
    summary = (
        f"{spaces.participant}: {len(spaces.conditions)} {CONDITIONS_CALLED[spaces.over]},"
        f" {counted(len(similarity.patterns.locations), 'usable voxel')},"
        f" {counted_regions(spaces.regions)}."
    )
    page = Page(spaces.participant, summary, notes=[*notes, *quality.notes])
    open_methods(page.methods, settings, [quality], spaces.distance, spaces.over)
    if series_file := results.path("series.npz"):
        add_movie(page, StoredMovie(series_file))
    elif quality.design:
        add_design(page, quality.design)
    add_regions(page, similarity)
    add_similarity(page, similarity)
    add_classification(page, results, settings)
    add_levels(page, results, settings)
    add_searchlight(page, results, settings, own_anatomy(similarity.patterns, quality))
    close_methods(page.methods, settings, results)
    return page
