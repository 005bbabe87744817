"""How much better a newcomer's first list is after some screens of artists to pick from."""
