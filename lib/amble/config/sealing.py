"""Settings for a driver on the cluster, where an uploaded file may outlive its job.

The file is encrypted with a key that serves one job, and that travels apart from it.
"""

import json
import os
from pathlib import Path
from typing import Any

from cryptography.fernet import Fernet

SUFFIX = ".sealed"
KEY_VARIABLE = "AMBLE_SETTINGS_SECRET"  # Spark hides a name with `secret` in its UI and event log.


def seal(settings: dict[str, Any], file: Path) -> str:
    """Write the settings to `file`, and return the key."""
    key = Fernet.generate_key()
    file.write_bytes(Fernet(key).encrypt(json.dumps(settings).encode()))
    return key.decode()


def unseal(file: Path) -> dict[str, Any]:
    return json.loads(Fernet(os.environ[KEY_VARIABLE]).decrypt(file.read_bytes()))
