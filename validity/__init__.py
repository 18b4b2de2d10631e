"""Does a score predict what it should, or something it must not?

The names here, with those in `validity.datasets` and `validity.testing`, are the public interface.
"""

from validity import datasets, testing
from validity.audit.adverse_impact import AdverseImpact, adverse_impact
from validity.audit.baseline import BaselineMetrics, baseline_metrics
from validity.audit.disparity import disparate_impact
from validity.audit.disparity_result import DisparateImpact
from validity.audit.label_bias import label_bias
from validity.audit.label_bias_result import LabelBias
from validity.calibration.choices import Calibrator
from validity.calibration.splits import CrossFit, Holdout
from validity.errors import InputError
from validity.falsification.differences import differences
from validity.falsification.judgement import Verdict
from validity.falsification.result import FalsificationResult
from validity.falsification.run import falsify
from validity.inference.bayes.method import Bayes
from validity.inference.bayes.priors import Prior
from validity.inference.bayes_bootstrap import BayesBootstrap
from validity.inference.bootstrap import Bootstrap
from validity.inference.method import Evidence, Method
from validity.inference.published import Published
from validity.inference.rank import Rank
from validity.inputs.files import read_table
from validity.losses import LogLoss
from validity.outcomes.categorical import Categorical
from validity.outcomes.continuous import Continuous
from validity.outcomes.estimated import Estimated
from validity.outcomes.mislabelled import Mislabelled
from validity.outcomes.ordinal import Ordinal
from validity.outcomes.survival import Survival
from validity.output.plots import plot
from validity.output.reports import report
from validity.output.storage import load, save
from validity.plans import run_plan
from validity.results.base import Result
from validity.results.caution import Caution
from validity.results.plot import Plot
from validity.results.study import study
from validity.results.summary import Section, Summary
from validity.scoring.differences import Differences
from validity.studies.by_group import StrataResult, falsify_by
from validity.studies.family import FamilyResult, falsify_family
from validity.studies.imputations import PooledResult, pool
from validity.studies.label_sensitivity import LabelSensitivity, label_sensitivity
from validity.studies.latent.result import LatentConstruct
from validity.studies.latent.run import latent_construct
from validity.studies.method_comparison import MethodComparison, compare_methods
from validity.studies.multiverse import MultiverseResult, multiverse
from validity.studies.negative_control import NegativeControl, negative_control
from validity.studies.score_comparison import ScoreComparison, compare_scores
from validity.studies.score_ranking import ScoreRanking, rank_scores
from validity.studies.selection import SelectionSensitivity, selection_sensitivity
from validity.studies.simulation.error_rates import SimulationResult, simulate
from validity.studies.simulation.power import PowerResult, power
from validity.studies.simulation.scenario import Scenario
from validity.studies.tipping import TippingPoint, tipping_point
from validity.survey import Survey
from validity.version import __version__

__all__ = [
    "AdverseImpact",
    "BaselineMetrics",
    "Bayes",
    "BayesBootstrap",
    "Bootstrap",
    "Calibrator",
    "Categorical",
    "Caution",
    "Continuous",
    "CrossFit",
    "Differences",
    "DisparateImpact",
    "Estimated",
    "Evidence",
    "FalsificationResult",
    "FamilyResult",
    "Holdout",
    "InputError",
    "LabelBias",
    "LabelSensitivity",
    "LatentConstruct",
    "LogLoss",
    "Method",
    "MethodComparison",
    "Mislabelled",
    "MultiverseResult",
    "NegativeControl",
    "Ordinal",
    "Plot",
    "PooledResult",
    "PowerResult",
    "Prior",
    "Published",
    "Rank",
    "Result",
    "Scenario",
    "ScoreComparison",
    "ScoreRanking",
    "Section",
    "SelectionSensitivity",
    "SimulationResult",
    "StrataResult",
    "Summary",
    "Survey",
    "Survival",
    "TippingPoint",
    "Verdict",
    "__version__",
    "adverse_impact",
    "baseline_metrics",
    "compare_methods",
    "compare_scores",
    "datasets",
    "differences",
    "disparate_impact",
    "falsify",
    "falsify_by",
    "falsify_family",
    "label_bias",
    "label_sensitivity",
    "latent_construct",
    "load",
    "multiverse",
    "negative_control",
    "plot",
    "pool",
    "power",
    "rank_scores",
    "read_table",
    "report",
    "run_plan",
    "save",
    "selection_sensitivity",
    "simulate",
    "study",
    "testing",
    "tipping_point",
]
