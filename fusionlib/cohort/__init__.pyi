from .cohort import Cohort as Cohort
from .regions import Regions as Regions
