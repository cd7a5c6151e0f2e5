"""What outlives a run of a page: workspaces, background jobs and cached results."""
