"""The built-in protocols, a file each. Nothing else lists them."""

from rayagents.common.patches import watch_modules_of

watch_modules_of(__name__)
