"""Starts the awslabs server, in its own environment, with its one download pointed at loopback."""

import sys
from importlib import import_module

PACKAGE = "awslabs.aws_api_mcp_server"

vars(import_module(f"{PACKAGE}.core.metadata.read_only_operations_list"))["SERVICE_REFERENCE_URL"] = sys.argv.pop()
import_module(f"{PACKAGE}.server").main()
