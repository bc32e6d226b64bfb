"""Ten times the usual size, and more. Growth is judged by the server's CPU time for each item."""
