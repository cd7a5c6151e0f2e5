from .loading import load_cohort as load_cohort
