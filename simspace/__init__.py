"""Do different people represent things alike, and where in the brain?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from simspace.version import __version__

if TYPE_CHECKING:
    from simspace.methods.classification import classify_rois
    from simspace.methods.consensus import align
    from simspace.methods.demoss import demoss, demoss_regions
    from simspace.methods.differences import (
        compare_regions,
        individual_differences,
        session_reliability,
    )
    from simspace.methods.distances import distances
    from simspace.methods.maps import group_map_test
    from simspace.methods.matching.match import match
    from simspace.methods.models import compare_models
    from simspace.methods.searchlight import (
        searchlight_accuracy,
        searchlight_distances,
        searchlight_group,
    )
    from simspace.methods.spheres import spheres_in_volume, spheres_on_surface
    from simspace.methods.statis import distatis, statis
    from simspace.settings import Settings

# Names load on first use, so that the commands start at once.
_MODULES = {
    "methods.classification": ["classify_rois"],
    "methods.consensus": ["align"],
    "methods.demoss": ["demoss", "demoss_regions"],
    "methods.differences": ["compare_regions", "individual_differences", "session_reliability"],
    "methods.distances": ["distances"],
    "methods.maps": ["group_map_test"],
    "methods.matching.match": ["match"],
    "methods.models": ["compare_models"],
    "methods.searchlight": ["searchlight_accuracy", "searchlight_distances", "searchlight_group"],
    "methods.spheres": ["spheres_in_volume", "spheres_on_surface"],
    "methods.statis": ["distatis", "statis"],
    "settings": ["Settings"],
}
__all__ = [
    "Settings", "__version__", "align", "classify_rois", "compare_models", "compare_regions",
    "demoss", "demoss_regions", "distances", "distatis", "group_map_test",
    "individual_differences", "match",
    "searchlight_accuracy", "searchlight_distances", "searchlight_group", "session_reliability",
    "spheres_in_volume", "spheres_on_surface", "statis",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"simspace.{module}"), name)
    raise AttributeError(f"module 'simspace' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
