"""scikit-learn's own classifiers as learners, beside its wrappers with one job and with two."""

from functools import partial

from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks import data
from benchmarks.harness import Case, classifier
from ecoc import ECOCClassifier

WRAPPERS = {"ovo": OneVsOneClassifier, "ova": OneVsRestClassifier}


def case(name, learner, code):
    """Like is timed with like: the same learner and code, on one job and then on two."""
    for n_jobs in (1, 2):
        yield Case(
            f"{name}, {type(learner).__name__}, {code}, n_jobs={n_jobs}",
            partial(data.split, name),
            classifier(lambda _, n=n_jobs: ECOCClassifier(learner, code=code, n_jobs=n)),
            {
                WRAPPERS[code].__name__: classifier(
                    lambda _, n=n_jobs: WRAPPERS[code](learner, n_jobs=n)
                )
            },
            group="wrappers",
        )


CASES = [
    *case("iris", LogisticRegression(), "ova"),
    *case("letter", LogisticRegression(max_iter=1000), "ovo"),
    *case("letter", DecisionTreeClassifier(random_state=0), "ova"),
    *case("satimage", SVC(C=10), "ova"),
]
