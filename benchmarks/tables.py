"""`TableModel` with no options beside CatBoost, LightGBM and a random forest, on CSV tables.

    python -m benchmarks.tables FILE... [--models ecoc,lightgbm] [--json OUT]

Each file is shuffled already and has a column ``class``; `benchmarks.r_tables` writes some. A table
of under 3,000 rows is tested in three folds, by row number. A larger one is tested on its last
30%, up to 10,000 rows.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import ecoc


def splits(n_rows):
    rows = np.arange(n_rows)
    if n_rows < 3000:
        return [(rows[rows % 3 != fold], rows[rows % 3 == fold]) for fold in range(3)]
    return [tuple(np.split(rows, [n_rows - min(int(0.3 * n_rows), 10_000)]))]


def text_columns(X):
    return [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]


def table_model(X):
    return X, lambda X, y: ecoc.TableModel().fit(X, y)


def catboost(X):
    from catboost import CatBoostClassifier

    text = text_columns(X)
    model = CatBoostClassifier(
        one_hot_max_size=255, cat_features=text, verbose=False, allow_writing_files=False
    )
    return X.assign(**{name: X[name].fillna("").astype(object) for name in text}), model.fit


def lightgbm(X):
    import lightgbm

    def fit(X, y):
        n = len(y) - len(y) // 10
        known = np.flatnonzero(np.isin(y[n:], y[:n])) + n
        model = lightgbm.LGBMClassifier(
            n_estimators=2000, learning_rate=0.05, min_child_weight=1, verbose=-1
        )
        stopping = lightgbm.early_stopping(30, verbose=False)
        return model.fit(X[:n], y[:n], eval_set=[(X.iloc[known], y[known])], callbacks=[stopping])

    X = X.astype(dict.fromkeys(text_columns(X), "category"))
    return X.set_axis([f"x{place}" for place in range(X.shape[1])], axis=1), fit


def forest(X):
    model = RandomForestClassifier(300, n_jobs=-1, random_state=0)
    return pd.get_dummies(X).to_numpy(np.float32), model.fit


MODELS = {"ecoc": table_model, "catboost": catboost, "lightgbm": lightgbm, "forest": forest}


def measure(X, y, name):
    X, fit = MODELS[name](X)
    rows = X.iloc if isinstance(X, pd.DataFrame) else X
    right, chances, figures = [], [], []
    for train, test in splits(len(y)):
        known, new = rows[train], rows[test]
        start, cpu = time.perf_counter(), time.process_time()
        model = fit(known, y[train])
        fitted, cpu = time.perf_counter(), time.process_time() - cpu
        probabilities = model.predict_proba(new)
        figures.append({"fit": fitted - start, "cpu": cpu, "predict": time.perf_counter() - fitted})
        if name == "ecoc":
            figures[-1]["printed"] = 100 * model.assessment_.accuracy
        classes = np.asarray(model.classes_)
        right.append(classes[probabilities.argmax(axis=1)] == y[test])
        chances.append((probabilities * (classes == y[test, None])).sum(axis=1))
    return pd.DataFrame(figures).mean().to_dict() | {
        "accuracy": 100 * np.concatenate(right).mean(),
        "log loss": -np.log(np.concatenate(chances).clip(1e-15)).mean(),
        "settings": getattr(model, "settings_", None),
    }


def summary(results):
    """Return each figure by table and model, with geometric means for times."""
    frame, parts = pd.DataFrame(results), []
    for figure in "accuracy", "printed", "log loss", "fit", "predict":
        if figure in frame:
            table = frame.pivot_table(figure, "table", "model", sort=False)
            is_time = figure in ("fit", "predict")
            table.loc["mean"] = np.exp(np.log(table).mean()) if is_time else table.mean()
            parts.append(f"{figure}\n{table.round(3).to_string()}")
    return "\n\n".join(parts)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--models", default=",".join(MODELS))
    parser.add_argument("--json", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    data = ecoc.load_dataset("vehicle")
    ecoc.TableModel().fit(data).predict(data.X)  # Loads the compiled code.
    results = []
    for file in arguments.files:
        X = pd.read_csv(file)
        y = pd.factorize(X.pop("class"), sort=True)[0]
        for name in arguments.models.split(","):
            results.append({"table": file.name.split(".")[0], "model": name} | measure(X, y, name))
            shown = (f"{v:.3f}" if isinstance(v, float) else str(v) for v in results[-1].values())
            print(*shown, flush=True)
            if arguments.json:
                arguments.json.write_text(json.dumps(results))
    print(summary(results))


if __name__ == "__main__":
    main()
