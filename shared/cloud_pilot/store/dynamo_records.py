"""Records in a DynamoDB table. A value too large for an item is kept in S3."""

import math
import os
import time
from contextlib import suppress
from typing import Any

from cloud_pilot.errors import UnavailableError
from cloud_pilot.store.aws_service import AwsService
from cloud_pilot.store.formats import too_new
from cloud_pilot.store.limits import decode_record, encode_record, is_record_key
from cloud_pilot.store.ports import Record
from cloud_pilot.store.s3_blobs import S3Blobs

FORMAT = 1
MAX_INLINE_BYTES = 350_000
# A version is the write's own id, then the ids of those that it descends from, latest first.
_GENERATIONS = 8
_BLOBS = "records/"
_NEVER = "never"
# Space is freed this long after expiry, so that an instance whose clock is behind still finds what it takes for live.
_GRACE_SECONDS = 300

Item = dict[str, dict[str, str]]


class DynamoRecords:
    def __init__(self, dynamodb: AwsService, table: str, blobs: S3Blobs) -> None:
        self._dynamodb, self._table, self._blobs = dynamodb, table, blobs

    def get(self, group: str, key: str) -> Record | None:
        item = self._item(group, key) if is_record_key(group, key) else None
        return self._record(item) if item else None

    def put(
        self,
        group: str,
        key: str,
        value: dict[str, Any],
        *,
        ttl: float | None,
        replaces: str | None,
        durable: bool = True,
    ) -> Record | None:
        data = encode_record(group, key, value)
        lineage = [os.urandom(8).hex(), *(replaces.split(".") if replaces else ())][:_GENERATIONS]
        version = ".".join(lineage)
        item = {**_key(group, key), "v": {"N": str(FORMAT)}, "version": {"S": version}}
        if ttl is not None:
            expires = time.time() + ttl
            item |= {"expires": {"N": repr(expires)}, "ttl": {"N": str(math.ceil(expires) + _GRACE_SECONDS)}}
        if len(data) <= MAX_INLINE_BYTES:
            item["value"] = {"S": data.decode()}
        else:
            # The name says when the blob can go, because DynamoDB removes an expired item without telling anyone.
            item["blob"] = {"S": f"{_BLOBS}{item['ttl']['N'].zfill(12) if 'ttl' in item else _NEVER}/{lineage[0]}"}
            with suppress(UnavailableError):
                self.sweep()
            self._blobs.put(item["blob"]["S"], data)
        if self._write(item, lineage, replaces):
            return Record(key, value, version)
        self._release(item)
        return None

    def delete(self, group: str, key: str) -> None:
        if is_record_key(group, key):
            self._release(self._call("delete_item", Key=_key(group, key), ReturnValues="ALL_OLD").get("Attributes", {}))

    def scan(self, group: str, *, prefix: str = "", limit: int | None = None, after: str = "") -> list[Record]:
        if limit == 0 or not is_record_key(group, prefix or group):
            return []
        query: dict[str, Any] = {
            "KeyConditionExpression": "pk = :group" + (" AND begins_with(sk, :prefix)" if prefix else ""),
            "ExpressionAttributeValues": {":group": {"S": group}, **({":prefix": {"S": prefix}} if prefix else {})},
            **({"Limit": limit} if limit else {}),
        }
        if after and after.startswith(prefix):
            query["ExclusiveStartKey"] = _key(group, after)
        elif after > prefix:
            return []
        found: list[Record] = []
        while True:
            page = self._call("query", ConsistentRead=True, **query)
            for record in filter(None, map(self._record, page["Items"])):
                found.append(record)
                if len(found) == limit:
                    return found
            if "LastEvaluatedKey" not in page:
                return found
            query["ExclusiveStartKey"] = page["LastEvaluatedKey"]
            if limit:
                # DynamoDB's limit counts expired items, and there may be thousands in a row.
                query["Limit"] = min(query["Limit"] * 8, 100_000)

    def sweep(self) -> None:
        due = f"{_BLOBS}{int(time.time()):012}"
        for key in self._blobs.walk(_BLOBS):
            if key > due:
                return
            self._blobs.delete(key)

    def _write(self, item: Item, lineage: list[str], replaces: str | None) -> bool:
        values = {":now": {"N": repr(time.time())}}
        condition = "attribute_not_exists(pk) OR expires <= :now"
        if replaces is not None:
            values[":replaces"] = {"S": replaces}
            condition = "version = :replaces AND (attribute_not_exists(expires) OR expires > :now)"
        answer = self._call(
            "put_item",
            expect=("ConditionalCheckFailedException",),
            Item=item,
            ConditionExpression=condition,
            ExpressionAttributeValues=values,
            ReturnValues="ALL_OLD",
        )
        if "Error" not in answer:
            self._release(answer.get("Attributes", {}))
            return True
        return bool(answer["ResponseMetadata"].get("RetryAttempts")) and self._was_written(item, lineage)

    def _was_written(self, item: Item, lineage: list[str]) -> bool:
        """Whether a resent write failed only because its first attempt, whose answer was lost, had succeeded."""
        current = self._item(item["pk"]["S"], item["sk"]["S"])
        history = current["version"]["S"].split(".") if current else []
        own, *ancestors = lineage
        if own in history:
            if ancestors:
                # The lost answer named the replaced blob. One that expires is left to the sweep.
                self._release({"blob": {"S": f"{_BLOBS}{_NEVER}/{ancestors[0]}"}})
            return True
        if ancestors[0] in history if ancestors else 0 < len(history) < _GENERATIONS:
            return False
        raise self._dynamodb.failure("the answer to a write was lost, and the record no longer shows its outcome")

    def _item(self, group: str, key: str) -> Item | None:
        return self._call("get_item", Key=_key(group, key), ConsistentRead=True).get("Item")

    def _record(self, item: Item | None) -> Record | None:
        while item and not ("expires" in item and float(item["expires"]["N"]) <= time.time()):
            if int(item["v"]["N"]) > FORMAT:
                raise too_new(f"A record in {self._table}")
            data = item["value"]["S"] if "value" in item else self._blobs.get(item["blob"]["S"])
            if data is not None:
                return Record(item["sk"]["S"], decode_record(data), item["version"]["S"])
            # Another writer replaced the record, and removed its blob, between the two reads.
            stale, item = item, self._item(item["pk"]["S"], item["sk"]["S"])
            if item == stale:
                raise UnavailableError(
                    f"The object {stale['blob']['S']} holds a record and is missing from the store's bucket. "
                    f"Restore it, and check that no life cycle rule expires {_BLOBS}.",
                    code="store_unavailable",
                )
        return None

    def _release(self, item: Item) -> None:
        """The write's outcome is settled by now, and a failure to tidy up must not hide it."""
        if "blob" in item:
            with suppress(UnavailableError):
                self._blobs.delete(item["blob"]["S"])

    def _call(self, method: str, **params: Any) -> dict[str, Any]:
        return self._dynamodb.call(method, TableName=self._table, **params)


def _key(group: str, key: str) -> Item:
    return {"pk": {"S": group}, "sk": {"S": key}}
