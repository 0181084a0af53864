"""The works that a methods paragraph can cite, and the paragraph as it is put together."""

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Reference:
    authors: str
    year: int
    title: str
    journal: str
    volume: int
    pages: str

    @property
    def short(self) -> str:
        names = [author.split(",")[0] for author in self.authors.split(" and ")]
        return f"{' and '.join(names) if len(names) < 3 else names[0] + ' et al.'}, {self.year}"

    def __str__(self) -> str:
        authors = self.authors.replace(" and others", ", et al.").replace(" and ", ", ")
        return (
            f"{authors} ({self.year}). {self.title}. {self.journal}, {self.volume}, {self.pages}."
        )


# fmt: off
REFERENCES = {
    "shinkareva": Reference(
        "Shinkareva, S. V. and Malave, V. L. and Just, M. A. and Mitchell, T. M.", 2011,
        "Exploring commonalities across participants in the neural representation of objects",
        "Human Brain Mapping", 33, "1375-1383"),
    "raizada": Reference(
        "Raizada, R. D. S. and Connolly, A. C.", 2012,
        "What makes different people's representations alike: neural similarity space solves the "
        "problem of across-subject fMRI decoding",
        "Journal of Cognitive Neuroscience", 24, "868-877"),
    "lavit": Reference(
        "Lavit, C. and Escoufier, Y. and Sabatier, R. and Traissac, P.", 1994,
        "The ACT (STATIS method)", "Computational Statistics and Data Analysis", 18, "97-119"),
    "abdi": Reference(
        "Abdi, H. and Dunlop, J. P. and Williams, L. J.", 2009,
        "How to compute reliability estimates and display confidence and tolerance intervals for "
        "pattern classifiers using the bootstrap and 3-way multidimensional scaling (DISTATIS)",
        "NeuroImage", 45, "89-95"),
    "walther": Reference(
        "Walther, A. and Nili, H. and Ejaz, N. and others", 2016,
        "Reliability of dissimilarity measures for multi-voxel pattern analysis",
        "NeuroImage", 137, "188-200"),
    "mumford": Reference(
        "Mumford, J. A. and Turner, B. O. and Ashby, F. G. and Poldrack, R. A.", 2012,
        "Deconvolving BOLD activation in event-related designs for multivoxel pattern "
        "classification analyses", "NeuroImage", 59, "2636-2643"),
    "nili": Reference(
        "Nili, H. and Wingfield, C. and Walther, A. and others", 2014,
        "A toolbox for representational similarity analysis",
        "PLoS Computational Biology", 10, "e1003553"),
    "nichols": Reference(
        "Nichols, T. E. and Holmes, A. P.", 2002,
        "Nonparametric permutation tests for functional neuroimaging: a primer with examples",
        "Human Brain Mapping", 15, "1-25"),
    "kriegeskorte": Reference(
        "Kriegeskorte, N. and Goebel, R. and Bandettini, P.", 2006,
        "Information-based functional brain mapping",
        "Proceedings of the National Academy of Sciences", 103, "3863-3868"),
    "nipype": Reference(
        "Gorgolewski, K. and Burns, C. D. and Madison, C. and others", 2011,
        "Nipype: a flexible, lightweight and extensible neuroimaging data processing framework in "
        "Python", "Frontiers in Neuroinformatics", 5, "13"),
    "nilearn": Reference(
        "Abraham, A. and Pedregosa, F. and Eickenberg, M. and others", 2014,
        "Machine learning for neuroimaging with scikit-learn",
        "Frontiers in Neuroinformatics", 8, "14"),
}
# fmt: on


@dataclass
class Methods:
    sentences: list[str] = field(default_factory=list)
    cited: dict[str, Reference] = field(default_factory=dict)

    def add(self, *sentences: str) -> None:
        self.sentences += filter(None, sentences)

    def cite(self, *keys: str) -> str:
        self.cited |= {key: REFERENCES[key] for key in keys}
        return f"({'; '.join(REFERENCES[key].short for key in keys)})"

    @property
    def text(self) -> str:
        return " ".join(self.sentences)

    @property
    def references(self) -> list[str]:
        return sorted(map(str, self.cited.values()))

    def markdown(self) -> str:
        text = re.sub(r"([\\`*_\[\]<])", r"\\\1", self.text)
        return "\n".join([text, "", "## References", "", *(f"- {r}" for r in self.references), ""])

    def bibtex(self) -> str:
        return "\n".join(
            f"@article{{{key}{r.year},\n  author = {{{r.authors}}},\n  title = {{{{{r.title}}}}},\n"
            f"  journal = {{{r.journal}}},\n  year = {r.year},\n  volume = {r.volume},\n"
            f"  pages = {{{r.pages}}},\n}}\n"
            for key, r in self.cited.items()
        )
