"""Running one agent's protocol. Nothing here can see the game, or knows Ray."""
