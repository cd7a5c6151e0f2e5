"""Files to a Cohort: readers, participants tables, atlases, quality checks and demo cohorts."""
