from .simulation import demo_cohort as demo_cohort
from .simulation import simulate_cohort as simulate_cohort
