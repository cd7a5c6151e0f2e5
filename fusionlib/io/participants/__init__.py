"""Who the subjects are: participants tables, joining on IDs, groups, covariates and filters."""
