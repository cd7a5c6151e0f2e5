"""Files to one unlabelled network a person: which files, whose they are, and what their arrays hold."""
