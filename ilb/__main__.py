import sys

from ilb.cli import main

sys.exit(main())
