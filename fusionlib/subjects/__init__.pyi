from .associations import Associations as Associations
from .scores import SubjectScores as SubjectScores
from .scores import subject_scores as subject_scores
