from .jobs.audit import audit as audit
from .jobs.audit_model import audit_model as audit_model
from .jobs.compare import compare as compare
from .jobs.review import review as review
from .models.visual_world import VisualWorldClassifier as VisualWorldClassifier
from .shared import InputError as InputError
from .shared import Report as Report
