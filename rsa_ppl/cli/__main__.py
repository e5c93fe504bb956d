import sys

from rsa_ppl.cli import main

if __name__ == "__main__":
    sys.exit(main())
