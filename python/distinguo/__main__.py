"""The `distinguo` command."""

import signal
import sys

from distinguo import _native


def main() -> None:
    # Python's own handler would act only once the command has returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _native.main([sys.executable, sys.argv[0]], sys.argv[1:])


if __name__ == "__main__":
    main()
