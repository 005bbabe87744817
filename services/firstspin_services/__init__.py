"""The services of firstspin, and the command line that runs them."""
