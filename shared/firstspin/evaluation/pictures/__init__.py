"""How much a picture tells: of a listener's likes, and of their group."""
