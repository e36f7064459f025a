import sys

if not sys.flags.safe_path:
    del sys.path[0]  # the working folder, where a stranger's project could stand in for a package

from tui.cli.main import main

sys.exit(main())
