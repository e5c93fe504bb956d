"""Fits agents to human data, compares models, and sweeps parameters."""

from rsa_ppl.fitting.agreement import Predictions, predictions
from rsa_ppl.fitting.estimation import Mode, find_map, fit, prior_predictive
from rsa_ppl.fitting.evidence import Estimate, log_bayes_factor, log_marginal_likelihood
from rsa_ppl.fitting.priors import per
from rsa_ppl.fitting.reading import DataError, read_table
from rsa_ppl.fitting.results import with_trials
from rsa_ppl.fitting.sweeps import sweep
from rsa_ppl.fitting.tasks import Task

__all__ = [
    "DataError",
    "Estimate",
    "Mode",
    "Predictions",
    "Task",
    "find_map",
    "fit",
    "log_bayes_factor",
    "log_marginal_likelihood",
    "per",
    "predictions",
    "prior_predictive",
    "read_table",
    "sweep",
    "with_trials",
]
