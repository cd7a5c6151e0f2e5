from .classifier import Classifier as Classifier
from .registry import CLASSIFIERS as CLASSIFIERS
from .svm import l1_svm_path as l1_svm_path
