from .jobs.audit import audit as audit
from .shared import InputError as InputError
from .shared import Report as Report
