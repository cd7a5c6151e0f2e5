from .solver import Fusion as Fusion
from .solver import fuse as fuse
from .solver import fuse_steps as fuse_steps
