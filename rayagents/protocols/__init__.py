"""The built-in protocols and the steps that they share. Nothing here can see the game."""
