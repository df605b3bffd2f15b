from .jobs.audit import audit as audit
from .measure.coverage import uncovered_patterns as uncovered_patterns
from .mitigate.collect import rows_to_collect as rows_to_collect
from .shared import InputError as InputError
from .shared import Report as Report
