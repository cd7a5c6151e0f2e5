from .cross_validation import evaluate as evaluate
from .methods import METHODS as METHODS
from .methods import Method as Method
from .metrics import Estimate as Estimate
from .permutation import PermutationTest as PermutationTest
from .permutation import permutation_test as permutation_test
from .results import Evaluation as Evaluation
