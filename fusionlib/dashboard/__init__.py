"""What the Streamlit pages share: state, the sidebar, background jobs and widgets."""
