"""The Evaluation page: its forms and its results."""
