"""A labelled data set as a contextual bandit."""

import numpy as np

from ilb.numerics.arrays import Floats, Ints
from ilb.pac.instance import PacInstance
from ilb.pac.policies import PolicyClass, PolicyList
from ilb.pac.trees import Trees


def classification_bandit(inputs: Floats, labels: Ints, policies: int) -> PacInstance:
    """A third of the data trains ridge classifiers, on subsets of many sizes; the rest are the contexts."""
    from sklearn.linear_model import RidgeClassifier

    inputs, rng = inputs / inputs.max(), np.random.default_rng(0)
    training, arriving = np.split(rng.permutation(len(labels)), [len(labels) // 3])
    classifiers = []
    for size in rng.permutation(np.geomspace(50, len(training), policies).round().astype(int)):
        subset = rng.choice(training, size, replace=False)
        model = RidgeClassifier(alpha=10 ** rng.uniform(-1, 1)).fit(inputs[subset], labels[subset])
        classifiers.append(model.predict)
    return labelled_bandit(inputs[arriving], labels[arriving], PolicyList(classifiers, labels.max() + 1))


def tree_bandit(inputs: Floats, labels: Ints, depth: int, cuts: int) -> PacInstance:
    return labelled_bandit(inputs, labels, Trees.from_rows(inputs, labels.max() + 1, depth, cuts))


def labelled_bandit(inputs: Floats, labels: Ints, policies: PolicyClass) -> PacInstance:
    """Each row is equally likely to arrive, and its label earns 1."""
    contexts, index, counts = np.unique(inputs, axis=0, return_inverse=True, return_counts=True)
    right = np.zeros((len(contexts), policies.actions))
    np.add.at(right, (index.ravel(), labels), 1.0)
    return PacInstance(counts / counts.sum(), right / counts[:, None], policies, contexts=contexts)
