"""A classifier with everything around it that a table needs."""

from typing import TYPE_CHECKING

from ecoc._lazy import lazy_names

if TYPE_CHECKING:
    from ecoc.tabular._assessment import Assessment as Assessment
    from ecoc.tabular._assessment import GroupWarning as GroupWarning
    from ecoc.tabular._encoder import TableEncoder as TableEncoder
    from ecoc.tabular._fitted import CodeSummary as CodeSummary
    from ecoc.tabular._learners import LEARNERS as LEARNERS
    from ecoc.tabular._learners import make_learner as make_learner
    from ecoc.tabular._model import TableModel as TableModel
    from ecoc.tabular._predictor import LoadedPredictor as LoadedPredictor
    from ecoc.tabular._predictor import TablePredictor as TablePredictor
    from ecoc.tabular._scoring import Scoring as Scoring
    from ecoc.tabular._scoring import table_model_in as table_model_in
    from ecoc.tabular._scoring import write_csv as write_csv
    from ecoc.tabular._specs import USERS_FILE as USERS_FILE
    from ecoc.tabular._specs import Spec as Spec
    from ecoc.tabular._specs import code_from_spec as code_from_spec
    from ecoc.tabular._specs import decoder_from_spec as decoder_from_spec
    from ecoc.tabular._specs import split_specs as split_specs
    from ecoc.tabular._splits import joined_groups as joined_groups
    from ecoc.tabular._training import TrainingRows as TrainingRows
    from ecoc.tabular._training import without_weightless as without_weightless
    from ecoc.tabular.encoding import DriftWarning as DriftWarning
    from ecoc.tabular.encoding import Tally as Tally

# Names resolve on first use, so that predicting does not import what only fitting needs.
_HOMES = {
    "Assessment": "_assessment",
    "CodeSummary": "_fitted",
    "DriftWarning": "encoding",
    "GroupWarning": "_assessment",
    "LEARNERS": "_learners",
    "LoadedPredictor": "_predictor",
    "Scoring": "_scoring",
    "Spec": "_specs",
    "TableEncoder": "_encoder",
    "TableModel": "_model",
    "TablePredictor": "_predictor",
    "Tally": "encoding",
    "TrainingRows": "_training",
    "USERS_FILE": "_specs",
    "code_from_spec": "_specs",
    "decoder_from_spec": "_specs",
    "joined_groups": "_splits",
    "make_learner": "_learners",
    "split_specs": "_specs",
    "table_model_in": "_scoring",
    "without_weightless": "_training",
    "write_csv": "_scoring",
}

__all__ = list(_HOMES)

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_names(__name__, _HOMES)
