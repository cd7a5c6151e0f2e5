"""How well a method diagnoses: outer folds, comparison methods, metrics and permutations."""
