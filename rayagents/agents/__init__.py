"""Running one agent, planning or compiled. Nothing here can see the game, or knows Ray."""
