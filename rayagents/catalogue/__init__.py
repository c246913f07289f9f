"""From what a user types to a protocol that is ready to play, named and versioned."""
