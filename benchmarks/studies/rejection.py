"""How well top probability, SVDD depth and their combination notice classes that were withheld.

Each set is cut to 2,000 rows. Three times, about a fifth of its classes is withheld; a rule is
fitted on two thirds of the other rows and asked about the last third and the withheld ones. The
figures are AUROC, and for the rule the shares of known and of withheld rows that it rejects.
"""

import sys

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from benchmarks import data
from ecoc import SVM, DecisionRule, ECOCClassifier, Logistic
from ecoc.engine import stratified_folds

SETS = "glass ecoli dermatology vehicle vowel yeast segment optdigits satimage pendigits letter"
EXTRA_SETS = "soybean page-blocks bach-choral leaves-margin"
LEARNERS = {"SVM": SVM(C=10), "Logistic": Logistic()}
FIGURES = ["top probability", "SVDD depth", "combined", "known rejected", "withheld rejected"]


def trials(name, learner):
    X, y, _ = data.table(name)
    rng = np.random.default_rng(0)
    few = rng.permutation(len(y))[:2000]
    X, y = X[few], y[few]
    labels = rng.permutation(np.unique(y))
    for withheld in np.array_split(labels, min(len(labels), 5))[:3]:
        known = np.flatnonzero(~np.isin(y, withheld))
        train = known[stratified_folds(np.unique(y[known], return_inverse=True)[1], 3, 0)[0][0]]
        rows = np.nan_to_num(StandardScaler().fit(X[train]).transform(X))
        rule = DecisionRule(ECOCClassifier(learner, calibration_cv=5), reject=0.05)
        rule.fit(rows[train], y[train])
        asked, is_known = np.delete(rows, train, axis=0), ~np.isin(np.delete(y, train), withheld)
        top, rejected = rule.predict_proba(asked).max(axis=1), rule.rejected(asked)
        measures = top, rule.rejection_.balls.depths(asked), rule.familiarity(asked)
        areas = [roc_auc_score(is_known, measure) for measure in measures]
        yield [*areas, rejected[is_known].mean(), rejected[~is_known].mean()]


def main(names):
    print("| learner | data |", " | ".join(FIGURES), "|\n|---|---|" + "---:|" * len(FIGURES))
    for title, learner in LEARNERS.items():
        results = {}
        for name in names:
            try:
                results[name] = np.mean(list(trials(name, learner)), axis=0)
            except FileNotFoundError as error:
                print(error, file=sys.stderr)
        results["mean"] = np.mean(list(results.values()), axis=0)
        for name, row in results.items():
            print(f"| {title} | {name} |", " | ".join(f"{value:.3f}" for value in row), "|")


if __name__ == "__main__":
    main(sys.argv[1:] or f"{SETS} {EXTRA_SETS}".split())
