from .attach import attach_history as attach_history
from .lists import write_recommendations as write_recommendations
from .machines import connect as connect
from .parts import event_files as event_files
