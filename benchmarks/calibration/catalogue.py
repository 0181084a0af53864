"""Every scenario, by module. Each module lists its own in `SCENARIOS`."""

from importlib import import_module

MODULES = (
    "agreement",
    "agreement_in_noise",
    "models",
    "model_studies",
    "differences",
    "groups",
    "classification",
    "classification_studies",
    "splitters",
    "cross",
    "maps",
    "bold",
    "drift",
    "movies",
    "movie_agreement",
    "across",
)
SCENARIOS = {
    f"{module}.{scenario.name}": scenario
    for module in MODULES
    for scenario in import_module(f"benchmarks.calibration.{module}").SCENARIOS
}
