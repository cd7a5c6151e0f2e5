"""The Learn page: `compute` holds the lessons' numbers and needs no Streamlit, and `steps` their words."""
