"""The linear suite: linclf at its defaults against each peer at its best."""

from dataclasses import replace

from .contestants import blas_variants
from .data import prepare
from .fitting import time_fit
from .linear_peers import solvers
from .race import Data, Entry, Options, Race, Result, Suite
from .runner import fastest_of_each
from .search import reference, search

LR, SVM = "LogisticRegression", "LinearSVC"
L1 = {"l1_ratio": 1.0, "solver": "saga"}
HINGE = {"loss": "hinge"}

IJCNN1 = Data("ijcnn1", "raw", 130_000)
COVTYPE = Data("covtype100k", "std", 90_000)
MNIST = Data("mnist10k", "unit", 8_000)
NEWS20 = Data("news20", "tfidf", 15_000)
NARROW = Data("narrow", "std", 100_000)
CLASSES = Data("classes", "std", 12_000)
TEXT = Data("text", "tfidf", 10_000)

RACES = [
    Race("lr-cancer", LR, {}, Data("cancer", "std", 455), 28.085),
    Race("lr-ijcnn1", LR, {}, IJCNN1, 25556.76),
    Race("lr-a9a", LR, {}, Data("a9a", "raw", 32_561), 10490.92),
    Race("lr-covtype", LR, {}, COVTYPE, 56722.99),
    Race("lr-covtype-raw", LR, {}, replace(COVTYPE, scaling="raw"), 56812.05),
    Race("lr-mnist", LR, {}, MNIST, 1147.849),
    Race("lr-news20", LR, {"C": 10}, NEWS20, 48860.77),
    Race("lr-news20-binary", LR, {"C": 10}, replace(NEWS20, halves=True), 18654.61),
    Race("lr-l1-mnist", LR, {"C": 0.1} | L1, replace(MNIST, halves=True), 313.1507),
    Race("lr-l1-news20", LR, {"C": 10} | L1, replace(NEWS20, halves=True), 16195.55),
    Race("lsvc-covtype", SVM, {}, COVTYPE, 148613.5),
    Race("lsvc-mnist", SVM, {"C": 0.1}, MNIST, 434.2491),
    Race("lsvc-news20", SVM, {}, NEWS20, 7573.247),
    Race("lsvc-hinge-ijcnn1", SVM, HINGE, IJCNN1, 22410.4),
    Race("lsvc-hinge-magic-raw", SVM, HINGE, Data("magic", "raw", 15_000), 7181.731),
    Race("lr-gen-narrow", LR, {}, NARROW),
    Race("lr-gen-wide", LR, {"C": 0.1}, Data("wide", "std", 5_000)),
    Race("lr-gen-classes", LR, {}, CLASSES),
    Race("lr-gen-onehot", LR, {}, Data("onehot", "raw", 25_000)),
    Race("lr-gen-unscaled", LR, {}, Data("unscaled", "raw", 25_000)),
    Race("lr-gen-text", LR, {"C": 10}, TEXT),
    Race("lr-l1-gen-text", LR, L1, replace(TEXT, halves=True)),
    Race("lsvc-gen-classes", SVM, {}, CLASSES),
    Race("lsvc-gen-text", SVM, {}, TEXT),
    Race("lsvc-hinge-gen-onehot", SVM, HINGE, Data("onehot", "raw", 25_000)),
]

# The peer, solver and tolerance that won a complete search on two Zen 5 cores.
FAVOURITES = {
    "lr-cancer": ("liblinear", "-s 0 -R", 3e-4),
    "lr-ijcnn1": ("intelex", "lbfgs", 30),
    "lr-a9a": ("liblinear", "-s 0 -R", 1e-3),
    "lr-covtype": ("intelex", "lbfgs", 3),
    "lr-covtype-raw": ("sklearn", "newton-cholesky", 0.3),
    "lr-mnist": ("sklearn", "newton-cg", 1e-5),
    "lr-news20": ("sklearn", "newton-cg", 1e-4),
    "lr-news20-binary": ("snapml", "dual", 3e-3),
    "lr-l1-mnist": ("liblinear", "-s 6 -R", 1e-3),
    "lr-l1-news20": ("liblinear", "-s 6 -R", 1e-4),
    "lsvc-covtype": ("liblinear", "-s 2", 3e-3),
    "lsvc-mnist": ("liblinear", "-s 2", 3e-4),
    "lsvc-news20": ("liblinear", "-s 1", 0.03),
    "lsvc-hinge-ijcnn1": ("liblinear", "-s 3", 0.01),
    "lsvc-hinge-magic-raw": ("liblinear", "-s 3", 3e-3),  # the nearest: no peer gets there
}


def run(race: Race, options: Options) -> list[Result]:
    same = Entry("sklearn", race.params, "same call")
    uses_blas = race.estimator == LR and "solver" not in race.params
    entries = [Entry("linclf", race.params), *(blas_variants(same) if uses_blas else [same])]
    rows = fastest_of_each(time_fit, race, entries, options)

    field = solvers(race, prepare(race.data, options.data_dir))
    field = [solver for solver in field if solver.entry.contestant in options.contestants]
    if race.name in FAVOURITES:
        peer, name, tol = FAVOURITES[race.name]
        favourites = [s for s in field if (s.entry.contestant, s.name) == (peer, name)]
        if options.search:
            # Going first, they set a short time limit for the rest.
            field = favourites + [solver for solver in field if solver not in favourites]
        elif favourites:  # without that peer, the others must be searched
            field = [solver._replace(loosest=tol) for solver in favourites]

    if race.best is None:
        race = replace(race, best=reference(race, field, options))
    rows += search(race, field, rows, options)
    for row in rows:
        row.reference = race.best
    return rows


SUITE = Suite(
    "linear",
    "Linear models",
    RACES,
    run,
    ("Fit", "Ratio", "Memory", "Objective", "Excess", "Test error"),
    "The objective is C times the summed loss plus the penalty. linclf runs at its defaults, a "
    "peer with the solver and loosest tolerance that reach equal quality; one that misses shows "
    "its nearest attempt within the time limit. LIBLINEAR's time and memory are those of `train` "
    "alone, without the copy into its format.",
)
