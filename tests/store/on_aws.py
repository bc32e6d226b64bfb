"""The AWS stores, on moto."""

import threading

TABLE, BUCKET = "pilot-records", "pilot-blobs"
KEY = "a-dummy-store-key-for-tests-0123456789"
_ONE_AT_A_TIME = threading.Lock()


def atomically(sent):
    """moto checks a condition and writes in two steps, where AWS takes one. Clients still race between requests."""
    with _ONE_AT_A_TIME:
        return sent.forward()


def create_stores(aws, wire, monkeypatch):
    """Makes the table and the bucket, and returns the `store` section of a configuration that uses them."""
    aws("dynamodb").create_table(
        TableName=TABLE,
        KeySchema=[{"AttributeName": "pk", "KeyType": "HASH"}, {"AttributeName": "sk", "KeyType": "RANGE"}],
        AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in ("pk", "sk")],
        BillingMode="PAY_PER_REQUEST",
    )
    aws("s3").create_bucket(Bucket=BUCKET)
    monkeypatch.setenv("CLOUD_PILOT_STORE_KEY", KEY)
    wire.intercept = atomically
    return {"type": "aws", "table": TABLE, "bucket": BUCKET, "region": "us-east-1", "endpoint": wire.url}
