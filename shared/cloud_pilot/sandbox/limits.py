"""What a script may use, apart from the time and the memory that the operator sets."""

KB = 1024
MB = 1024 * KB

# Room for a policy or template written inline. Anything larger is data, not a script.
MAX_CODE_BYTES = 256 * KB

# One result, one response, or the arguments of all calls in flight. It is far more than a tool result holds,
# because a large result is stored and paged.
MAX_MESSAGE_BYTES = 32 * MB

# Each `[]` takes some twenty times its JSON size once parsed, and that memory is the server's, not the script's.
MAX_CONTAINERS = 2_000_000

# Deeper than any cloud's shapes, and shallow enough for code that walks a value by recursion.
MAX_DEPTH = 100

# More console output than this is not read by anyone.
MAX_LOG_LINES = 1000
MAX_LOG_BYTES = 256 * KB

# An error's text is for reading. Data belongs in the result.
MAX_ERROR_CHARS = 2000
