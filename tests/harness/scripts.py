"""Pieces from which tests build calls and scripts."""

import json

# One line, so that line numbers in errors stay those of the test's own script.
CALL = (
    "const call = async (name, params, more) => { const [service, action] = name.split(':'); "
    "const r = await sdk.request({service, action, params, ...more}); if (!r.success) throw new Error(r.error); return r.data };"
)


def script(body):
    return {"code": CALL + body}


def make_queue(name, **more):
    return {"service": "sqs", "action": "CreateQueue", "params": {"QueueName": name, **more}}


def delete_bucket(name):
    return {"service": "s3", "action": "DeleteBucket", "params": {"Bucket": name}}


def all_of(*requests):
    return {"code": "".join(f"await sdk.request({json.dumps(request)});\n" for request in requests)}


def through_the_gate(agent, **arguments):
    """Makes the dry run that policy asks for, then the real run."""
    result = agent.execute(**arguments)
    assert result["status"] == "needs_dry_run", result
    return agent.execute(change=result["id"])
