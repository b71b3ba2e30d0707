"""A labelled data set as a contextual bandit."""

from dataclasses import dataclass

import numpy as np

from ilb.numerics.arrays import Floats, Ints
from ilb.pac.instance import PacInstance
from ilb.pac.policies import PolicyList


@dataclass(frozen=True, eq=False)
class _Classifier:
    weights: Floats
    intercepts: Floats
    labels: Ints

    def __call__(self, contexts: Floats) -> Ints:
        return self.labels[(contexts @ self.weights.T + self.intercepts).argmax(axis=1)]


def classification_bandit(inputs: Floats, labels: Ints, policies: int) -> PacInstance:
    """A third of the data trains ridge classifiers, on subsets of many sizes; the rest are the contexts."""
    from sklearn.linear_model import RidgeClassifier

    rng = np.random.default_rng(0)
    training, arriving = np.split(rng.permutation(len(labels)), [len(labels) // 3])
    classifiers = []
    for size in rng.permutation(np.geomspace(50, len(training), policies).round().astype(int)):
        subset = rng.choice(training, size, replace=False)
        model = RidgeClassifier(alpha=10 ** rng.uniform(-1, 1)).fit(inputs[subset], labels[subset])
        classifiers.append(_Classifier(model.coef_, model.intercept_, model.classes_))
    contexts, index, counts = np.unique(inputs[arriving], axis=0, return_inverse=True, return_counts=True)
    right = np.zeros((len(contexts), labels.max() + 1))
    np.add.at(right, (index.ravel(), labels[arriving]), 1.0)
    means = right / counts[:, None]
    return PacInstance(
        counts / counts.sum(), means, PolicyList(classifiers, means.shape[1]), contexts=contexts
    )
