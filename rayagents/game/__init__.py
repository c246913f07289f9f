"""The arms, the collision resolver and the ledger. Nothing here knows Ray or any protocol."""
