"""Works out which rows of a file a running system has had already, so that only the new count."""
