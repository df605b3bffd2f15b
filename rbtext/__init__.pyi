from .jobs.audit import audit as audit
from .jobs.balance import balance_file as balance_file
from .jobs.swap import swap_file as swap_file
from .mitigate.swap import swap_gender as swap_gender
from .shared import InputError as InputError
from .shared import Report as Report
