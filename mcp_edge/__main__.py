import sys

from mcp_edge.cli.main import main

sys.exit(main())
