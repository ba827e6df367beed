"""An Airflow DAG for each pipeline file in `conf/`.

`conf/` and `jobs/` are looked for beside this folder, or in the one that `AMBLE_HOME` names.
"""

import os
from pathlib import Path

from amble_airflow.building import dag_for

HOME = Path(os.environ.get("AMBLE_HOME") or Path(__file__).resolve().parents[1]).absolute()

if not (HOME / "conf").is_dir():
    raise FileNotFoundError(f"{HOME} has no conf/; set AMBLE_HOME to the folder that has")
for file in sorted((HOME / "conf").glob("[!.]*.yaml")):
    dag = dag_for(file, HOME / "jobs")
    globals()[dag.dag_id] = dag
