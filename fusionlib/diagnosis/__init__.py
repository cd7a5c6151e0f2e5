"""Networks to a model and its edges: classifiers, inner tuning and the estimator."""
