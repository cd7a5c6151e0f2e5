"""The numbers behind each lesson, from the library itself. Nothing here imports Streamlit."""
