"""The Biomarkers page: the options of the tests, the findings, and the classifier's edges."""
