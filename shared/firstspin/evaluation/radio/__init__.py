"""How well the next tracks are foretold, on recorded logs."""
