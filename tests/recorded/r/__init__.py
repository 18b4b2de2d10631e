import json
from pathlib import Path

FROM_R = json.loads(Path(__file__).with_name("reference.json").read_text(encoding="utf-8"))
