from .analysis import Analysis as Analysis
from .findings import BiomarkerOptions as BiomarkerOptions
from .study import Study as Study
