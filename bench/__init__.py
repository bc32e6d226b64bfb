"""Speed and search quality, measured beside bare boto3 and the awslabs server."""
