"""`evaluate`: a module for each kind of evaluation."""
