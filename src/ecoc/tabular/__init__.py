"""A classifier with everything around it that a table needs."""

from typing import TYPE_CHECKING

from ecoc._lazy import lazy_names

if TYPE_CHECKING:
    from ecoc.tabular._predictor import TablePredictor
    from ecoc.tabular.assessment import Assessment, GroupWarning
    from ecoc.tabular.encoder import TableEncoder
    from ecoc.tabular.encoding import DriftWarning, Tally
    from ecoc.tabular.learners import LEARNERS, make_learner
    from ecoc.tabular.model import TableModel
else:
    # Names resolve on first use, so that predicting does not import what only fitting needs.
    __getattr__, __dir__ = lazy_names(
        __name__,
        {
            "Assessment": "assessment",
            "DriftWarning": "encoding",
            "GroupWarning": "assessment",
            "LEARNERS": "learners",
            "TableEncoder": "encoder",
            "TableModel": "model",
            "TablePredictor": "_predictor",
            "Tally": "encoding",
            "make_learner": "learners",
        },
    )


__all__ = [
    "LEARNERS",
    "Assessment",
    "DriftWarning",
    "GroupWarning",
    "TableEncoder",
    "TableModel",
    "TablePredictor",
    "Tally",
    "make_learner",
]
