import numpy as np
import onnxruntime
import pytest
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support.tables import points

import ecoc

X, y = points(90, 3)
LABELS = np.array(["a", "b", "c"])[y]


def converted(pipeline, rows, **options):
    graph = to_onnx(pipeline, rows[:1], **options)
    return onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"X": rows})


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (ecoc.ECOCClassifier(calibration_cv=2), LABELS),
        (ecoc.ECOCClassifier(code="ovo", decoder="vote"), y),
        (ecoc.DecisionRule(ecoc.ECOCClassifier(ecoc.Logistic()), reject=0.2), LABELS),
        (ecoc.SVM(), y > 0),
        (ecoc.SVDD(), y),
    ],
)
def test_a_pipeline_that_holds_our_estimator_converts(model, labels, dtype):
    pipeline = make_pipeline(StandardScaler(), model).fit(X, labels)
    rows = points(30, 3, seed=1)[0].astype(dtype)
    found_labels, values = converted(pipeline, rows)
    expected = getattr(pipeline, "predict_proba", None) or pipeline.decision_function
    assert found_labels.tolist() == pipeline.predict(rows).tolist()
    assert values.dtype == dtype
    np.testing.assert_allclose(values, expected(rows), atol=1e-4)


def test_a_metric_converts_before_a_classifier_of_scikit_learns():
    pipeline = make_pipeline(ecoc.LearnedMetric("full", n_steps=3), LogisticRegression()).fit(X, y)
    rows = X.astype(np.float32)
    _, probabilities = converted(pipeline, rows, options={"zipmap": False})
    np.testing.assert_allclose(probabilities, pipeline.predict_proba(rows), atol=1e-4)


def test_an_opset_that_is_too_old_is_named():
    with pytest.raises(ValueError, match="target_opset of 18"):
        converted(ecoc.SVM().fit(X, y > 0), X, target_opset=15)


def test_the_usual_option_for_classifiers_is_accepted():
    pipeline = make_pipeline(StandardScaler(), ecoc.Logistic()).fit(X, y > 0)
    for options in {"zipmap": False}, {id(pipeline[-1]): {"zipmap": False}}:
        _, probabilities = converted(pipeline, X, options=options)
        np.testing.assert_allclose(probabilities, pipeline.predict_proba(X), atol=1e-4)
