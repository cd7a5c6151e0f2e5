"""A Cohort to fused networks: views, neighbour sets and the solver."""
