"""The six classifiers of Irvin et al. (2020, Table A3), tuned by 3-fold cross-validation."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int
from sklearn import (
    ensemble,
    impute,
    linear_model,
    model_selection,
    neighbors,
    neural_network,
    pipeline,
    preprocessing,
    tree,
)

from wfjax.errors import require

FOLDS = 3

_TREE_GRID: dict[str, list[Any]] = {"max_depth": [5, 10, None], "min_samples_leaf": [1, 5]}
# The paper names the parameters that it tuned, but not their values.
_CLASSIFIERS: dict[str, tuple[Any, dict[str, list[Any]]]] = {
    "logistic": (
        linear_model.LogisticRegression(solver="saga", max_iter=300),
        {"alpha": [100, 10, 1, 0.1], "l1_ratio": [0, 1]},
    ),
    "ridge": (linear_model.RidgeClassifier(), {"alpha": [0.1, 1, 10, 100]}),
    "nearest_neighbours": (neighbors.KNeighborsClassifier(), {"n_neighbors": [1, 5, 15, 45]}),
    "mlp": (
        neural_network.MLPClassifier(max_iter=100),
        {
            "hidden_layer_sizes": [(32,), (128,), (32, 32), (128, 128)],
            "learning_rate_init": [1e-3, 1e-2],
        },
    ),
    "decision_tree": (tree.DecisionTreeClassifier(), _TREE_GRID),
    "random_forest": (ensemble.RandomForestClassifier(), _TREE_GRID | {"n_estimators": [50, 200]}),
}


class Rows(NamedTuple):
    """One row for each event, or for each of its pixels."""

    features: Float[np.ndarray, "rows features"]
    labels: Int[np.ndarray, " rows"]
    events: Int[np.ndarray, " rows"]


def fit(name: str, rows: Rows, seed: int) -> tuple[Any, dict[str, Any]]:
    """The classifier with the best macro F1, and its parameters. An event's rows share a fold."""
    labels_by_event = dict(zip(rows.events.tolist(), rows.labels.tolist(), strict=True))
    counts = np.bincount(list(labels_by_event.values()))
    require(
        np.sum(counts >= FOLDS) >= 2,
        f"The baselines need {FOLDS} training events in each of two classes.",
    )
    classifier, grid = _CLASSIFIERS[name]
    steps = pipeline.Pipeline(
        [
            ("fill", impute.SimpleImputer(keep_empty_features=True)),
            ("scale", preprocessing.StandardScaler()),
            ("model", classifier),
        ]
    )
    if "random_state" in classifier.get_params():
        grid = grid | {"random_state": [seed]}
    search = model_selection.GridSearchCV(
        steps,
        {f"model__{key}": values for key, values in grid.items()},
        scoring="f1_macro",
        cv=model_selection.StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed),
        n_jobs=-1,
    )
    # Candidates that do not converge, or want more neighbours than there are, simply lose.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        search.fit(rows.features, rows.labels, groups=rows.events)
    return search.best_estimator_, {
        key.removeprefix("model__"): value for key, value in search.best_params_.items()
    }


def predict_events(classifier: Any, rows: Rows, classes: int) -> Int[np.ndarray, " events"]:
    """The commonest prediction among each event's rows."""
    votes = np.zeros((rows.events.max() + 1, classes), int)
    np.add.at(votes, (rows.events, classifier.predict(rows.features)), 1)
    return votes.argmax(axis=1)
