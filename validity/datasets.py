"""Three public data sets: those of the two papers, and one that needs no download.

COMPAS and LSAC are read from the folder in the environment variable `VALIDITY_DATA` if it is set.
Otherwise the original file is downloaded once, and checked against its hash.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from validity.errors import InputError
from validity.inputs.files import read_table

__all__ = ["compas", "lsac", "rand"]

_ORIGINALS = {
    "compas-scores-two-years.csv": (
        "https://raw.githubusercontent.com/propublica/compas-analysis/"
        "bafff5da3f2e45eca6c2d5055faad269defd135a/",
        "c451db85908b2f7fef1d83203bedf6b71ecda0d5af468d82ae62178f91d0cc7d",
    ),
    "law_dataset.csv": (
        "https://raw.githubusercontent.com/damtharvey/law-school-dataset/"
        "ad0c41fb7dde56733786fcc12735789f41b7a83a/",
        "76244ae957d224a9cc49464196f53ad621585705418ad3c3cda27a7699471a16",
    ),
}
_COMPAS_COLUMNS = (
    *("sex", "age", "age_cat", "race", "juv_fel_count", "decile_score", "juv_misd_count"),
    *("juv_other_count", "priors_count", "days_b_screening_arrest", "c_charge_degree"),
    *("is_recid", "is_violent_recid", "score_text", "v_decile_score", "v_score_text"),
    "two_year_recid",
)


def compas() -> pd.DataFrame:
    """COMPAS scores and two-year re-arrests of 7,214 defendants in Broward County, Florida.

    Collected by ProPublica (Angwin, Larson, Mattu and Kirchner, 2016). Names, dates and case
    numbers are left out.
    """
    return read_table(_located("compas-scores-two-years.csv"), columns=_COMPAS_COLUMNS)


def lsac() -> pd.DataFrame:
    """18,692 law students in the LSAC National Longitudinal Bar Passage Study (Wightman, 1998).

    As prepared by Le Quy et al. (2022). `racetxt` is 1 for white, `zfygpa` is first-year GPA, and
    `zgpa` is cumulative GPA.
    """
    return read_table(_located("law_dataset.csv"))


def rand() -> pd.DataFrame:
    """20,190 person-years of the RAND Health Insurance Experiment, as statsmodels ships them.

    Three columns are added. `predicted_visits` is a Poisson regression of `mdvis` on `lncoins`,
    `idp`, `lpi`, `fmde` and `disea`, fitted on all the rows. `free_care` is `lncoins == 0`, and
    `poor_health` is fair or poor self-rated health. The rows have no person's id to cluster by, so
    intervals from them are too narrow.
    """
    from statsmodels.datasets import randhie
    from statsmodels.genmod.families import Poisson
    from statsmodels.genmod.generalized_linear_model import GLM

    data = randhie.load_pandas().data
    design = np.column_stack([np.ones(len(data)), data[["lncoins", "idp", "lpi", "fmde", "disea"]]])
    return data.assign(
        predicted_visits=GLM(data["mdvis"].to_numpy(), design, Poisson()).fit().mu,
        free_care=data["lncoins"] == 0,
        poor_health=data["hlthf"] + data["hlthp"] > 0,
    )


def _located(name: str) -> Path:
    base, sha256 = _ORIGINALS[name]
    remedy = f"Download {base}{name} into a folder, and set VALIDITY_DATA to that folder."
    if folder := os.environ.get("VALIDITY_DATA"):
        if not (path := Path(folder) / name).is_file():
            raise InputError(f"The folder {folder!r} has no {name}. {remedy}")
        return path
    import pooch

    try:
        cache = pooch.os_cache("validity")
        return Path(pooch.retrieve(base + name, f"sha256:{sha256}", name, cache))
    except (OSError, ValueError) as error:
        raise InputError(f"Could not download {name} ({error}). {remedy}") from error
