"""What any part may use: reading and writing numbers, the terminal, files and this machine."""
