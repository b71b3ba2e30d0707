"""Inverse linear bandits and PAC contextual bandits.

The names below are the whole public API, with `ilb.testing`. They load on first use.
"""

import os
from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Numba refuses to load a cached kernel unless it can write beside its source, or in the user's home.
if not any(os.access(place, os.W_OK) for place in (*__path__, os.path.expanduser("~"))):  # noqa: PTH111
    import tempfile

    _KERNELS = tempfile.TemporaryDirectory(prefix="ilb-kernels-")
    os.environ.setdefault("NUMBA_CACHE_DIR", _KERNELS.name)

_HOMES = {
    "InputError": "ilb.errors",
    "NotApplicable": "ilb.errors",
    "Infeasible": "ilb.errors",
    # The suite
    "run": "ilb.bench.api",
    "load_results": "ilb.bench.api",
    "Results": "ilb.bench.api",
    "score": "ilb.standard.leaderboard",
    "Leaderboard": "ilb.standard.leaderboard",
    # Inverse bandits
    "estimate": "ilb.explain.call",
    "Explanation": "ilb.explain.result",
    "Demonstration": "ilb.inverse.types",
    "BestReward": "ilb.inverse.knowledge",
    "Estimate": "ilb.inverse.types",
    "Instance": "ilb.inverse.types",
    "NonlinearInstance": "ilb.inverse.types",
    "Environment": "ilb.inverse.environment",
    "Decisions": "ilb.inverse.decisions",
    "Sphere": "ilb.inverse.instances",
    "MultiArmed": "ilb.inverse.instances",
    "SmoothRewards": "ilb.inverse.instances",
    "Contextual": "ilb.inverse.instances",
    "Disjoint": "ilb.inverse.instances",
    "ContextualInstance": "ilb.inverse.offers",
    "OfferEnvironment": "ilb.inverse.offers",
    "EpsilonGreedy": "ilb.inverse.demonstrators.epsilon_greedy",
    "Softmax": "ilb.inverse.demonstrators.softmax",
    "SgdGreedy": "ilb.inverse.demonstrators.gradient",
    "AdagradSoftmax": "ilb.inverse.demonstrators.gradient",
    "Reinforce": "ilb.inverse.demonstrators.gradient",
    "LinUCB": "ilb.inverse.demonstrators.linucb",
    "Thompson": "ilb.inverse.demonstrators.thompson",
    "KernelUCB": "ilb.inverse.demonstrators.kernel",
    "KernelThompson": "ilb.inverse.demonstrators.kernel",
    "Coba": "ilb.inverse.demonstrators.libraries",
    "Mabwiser": "ilb.inverse.demonstrators.libraries",
    "UCB": "ilb.inverse.demonstrators.ucb",
    "PhasedElimination": "ilb.inverse.demonstrators.phased_elimination",
    "SuccessiveElimination": "ilb.inverse.demonstrators.successive_elimination",
    "Auto": "ilb.inverse.estimators.auto",
    "Cuts": "ilb.inverse.estimators.cuts",
    "Switches": "ilb.inverse.estimators.switches",
    "Choices": "ilb.inverse.estimators.choices",
    "Logit": "ilb.inverse.estimators.logit",
    "LogitLate": "ilb.inverse.estimators.logit_late",
    "Icb": "ilb.inverse.estimators.icb",
    "Smooth": "ilb.inverse.estimators.smooth",
    "Forward": "ilb.inverse.estimators.forward",
    "Guha": "ilb.inverse.estimators.guha",
    "GuhaAll": "ilb.inverse.estimators.guha_all",
    "GuhaEvery": "ilb.inverse.estimators.guha_every",
    "Guo": "ilb.inverse.estimators.guo",
    "LpFixed": "ilb.inverse.estimators.lp_fixed",
    "LpLinucb": "ilb.inverse.estimators.lp_linucb",
    "LpPhase": "ilb.inverse.estimators.lp_phase",
    "LpTime": "ilb.inverse.estimators.lp_time",
    "LpUnified": "ilb.inverse.estimators.lp_unified",
    "MeanPull": "ilb.inverse.estimators.mean_pull",
    "TopArm": "ilb.inverse.estimators.top_arm",
    # PAC policy identification
    "Experiment": "ilb.experiment.experiment",
    "PacProblem": "ilb.pac.problem",
    "PacInstance": "ilb.pac.instance",
    "PacAlgorithm": "ilb.pac.algorithms.base",
    "Outcomes": "ilb.pac.algorithms.base",
    "Status": "ilb.pac.algorithms.base",
    "Anytime": "ilb.pac.algorithms.anytime",
    "LinearAnytime": "ilb.pac.algorithms.anytime_linear",
    "Uniform": "ilb.pac.algorithms.uniform",
    "Exp4": "ilb.pac.algorithms.exp4",
    "ILoveToConBandits": "ilb.pac.algorithms.ilovetoconbandits",
    "Coda": "ilb.pac.algorithms.coda",
    "CodaAnytime": "ilb.pac.algorithms.coda_anytime",
    "SequentialHalving": "ilb.pac.algorithms.sequential_halving",
    "TrackAndStop": "ilb.pac.algorithms.track_and_stop",
    "TopTwo": "ilb.pac.algorithms.top_two",
    "RageElimination": "ilb.pac.algorithms.rage_elimination",
    "LinearRageElimination": "ilb.pac.algorithms.rage_elimination",
    "RageGaps": "ilb.pac.algorithms.rage_gaps",
    "LinearRageGaps": "ilb.pac.algorithms.rage_gaps",
    "PolicyClass": "ilb.pac.policies",
    "PolicyTable": "ilb.pac.policies",
    "PolicyList": "ilb.pac.policies",
    "LinearPolicies": "ilb.pac.policies",
    "AllPolicies": "ilb.pac.policies",
    "Trees": "ilb.pac.trees",
    "rho": "ilb.pac.complexity",
    "rho_lin": "ilb.pac.complexity",
    "disagreement": "ilb.pac.disagreement",
    "load_pac_instance": "ilb.io.pac_instances",
    "save_state": "ilb.io.states",
    "load_state": "ilb.io.states",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ilb' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
