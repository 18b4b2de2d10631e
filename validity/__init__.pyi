from . import datasets, testing
from .audit.adverse_impact import AdverseImpact, adverse_impact
from .audit.baseline import BaselineMetrics, baseline_metrics
from .audit.disparity import disparate_impact
from .audit.disparity_result import DisparateImpact
from .audit.label_bias import label_bias
from .audit.label_bias_result import LabelBias
from .calibration.choices import Calibrator
from .calibration.splits import CrossFit, Holdout
from .errors import InputError
from .falsification.differences import differences
from .falsification.judgement import Verdict
from .falsification.result import FalsificationResult
from .falsification.run import falsify
from .inference.bayes.method import Bayes
from .inference.bayes.priors import Prior
from .inference.bayes_bootstrap import BayesBootstrap
from .inference.bootstrap import Bootstrap
from .inference.method import Evidence, Method
from .inference.published import Published
from .inference.rank import Rank
from .inputs.files import read_table
from .losses import LogLoss
from .outcomes.categorical import Categorical
from .outcomes.continuous import Continuous
from .outcomes.estimated import Estimated
from .outcomes.mislabelled import Mislabelled
from .outcomes.ordinal import Ordinal
from .outcomes.survival import Survival
from .output.plots import plot
from .output.reports import report
from .output.storage import load, save
from .plans.run import run_plan
from .results.base import Result
from .results.caution import Caution
from .results.plot import Plot
from .results.study import study
from .results.summary import Section, Summary
from .scoring.differences import Differences
from .studies.by_group import StrataResult, falsify_by
from .studies.family import FamilyResult, falsify_family
from .studies.imputations import PooledResult, pool
from .studies.label_sensitivity import LabelSensitivity, label_sensitivity
from .studies.latent.result import LatentConstruct
from .studies.latent.run import latent_construct
from .studies.method_comparison import MethodComparison, compare_methods
from .studies.multiverse import MultiverseResult, multiverse
from .studies.negative_control import NegativeControl, negative_control
from .studies.score_comparison import ScoreComparison, compare_scores
from .studies.score_ranking import ScoreRanking, rank_scores
from .studies.selection import SelectionSensitivity, selection_sensitivity
from .studies.simulation.error_rates import SimulationResult, simulate
from .studies.simulation.power import PowerResult, power
from .studies.simulation.scenario import Scenario
from .studies.tipping import TippingPoint, tipping_point
from .survey import Survey
from .version import __version__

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
