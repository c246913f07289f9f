"""What an embedded Ray runs as a worker. It has `fork_server.py` start one, and lasts as long."""

import json
import os
import socket
import sys

ADDRESS = "RAYAGENTS_FORK_SERVER"

if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ[ADDRESS])
        server.sendall(json.dumps([sys.argv, dict(os.environ)]).encode() + b"\n")
        server.recv(1)
