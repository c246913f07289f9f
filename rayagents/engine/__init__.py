"""Playing games: agents against the arm server, in this process or on a worker."""
