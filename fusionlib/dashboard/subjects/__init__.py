"""The Subjects page, and the parts of it that Evaluation and Predict show."""
