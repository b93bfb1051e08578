"""python -m reside"""

from ._commands import reside

if __name__ == "__main__":
    reside()
