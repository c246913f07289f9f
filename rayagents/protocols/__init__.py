"""The built-in protocols, a file each. Nothing else lists them."""
