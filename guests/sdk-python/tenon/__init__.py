"""Write a Tenon policy in Python.

`policy.py` defines `policy`, a `Policy`, and may define `serve` to answer HTTP requests.
"""

from ._crd import Crd
from ._helpers import Check, JobRun, Progress
from ._http import Incoming, Response, SendError
from ._kind import Can, Key, Kind, Object
from ._metrics import Counter, Gauge
from ._pass import Failure, Pass
from ._plan import Step
from ._policy import Policy
from ._reads import ReadError
from ._telemetry import span
from ._webhook import Admission, Operation, User, Version

__all__ = [
    "Admission",
    "Can",
    "Check",
    "Counter",
    "Crd",
    "Failure",
    "Gauge",
    "Incoming",
    "JobRun",
    "Key",
    "Kind",
    "Object",
    "Operation",
    "Pass",
    "Policy",
    "Progress",
    "ReadError",
    "Response",
    "SendError",
    "Step",
    "User",
    "Version",
    "span",
]
