"""The rows behind the values that reference.R takes from R."""

from pathlib import Path

import numpy as np

from tests.support import rows

DATA = rows(600).assign(
    score=lambda d: d["score"].round(1),
    equal=np.arange(600) % 12,
    unequal=np.sqrt(np.arange(600) / 4).astype(int),
    dominant=np.maximum(np.arange(600) - 500, 0) // 10,
)

if __name__ == "__main__":
    DATA.to_csv(Path(__file__).with_name("rows.csv"), index=False)
