from .estimator import FusionClassifier as FusionClassifier
from .model import Model as Model
from .model import Predictions as Predictions
from .model import train as train
