from .shared import InputError as InputError
from .shared import Report as Report
