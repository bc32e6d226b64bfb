"""Answers every request at once, as STS answers GetCallerIdentity: `python -m bench.quick_cloud PORT`."""

import asyncio
import re
import sys
from contextlib import suppress

import uvloop

_BODY = b"""<GetCallerIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><GetCallerIdentityResult>
<Arn>arn:aws:iam::123456789012:user/bench</Arn><UserId>AIDABENCH</UserId><Account>123456789012</Account>
</GetCallerIdentityResult><ResponseMetadata><RequestId>1</RequestId></ResponseMetadata></GetCallerIdentityResponse>"""
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/xml\r\nx-amzn-RequestId: 1\r\nDate: Mon, 01 Jan 2024 00:00:00 GMT\r\n"
_REPLY = b"%sContent-Length: %d\r\n\r\n%s" % (_HEAD, len(_BODY), _BODY)


async def _answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while length := re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")):
            await reader.readexactly(int(length[1]))
            writer.write(_REPLY)
    writer.close()


async def _serve(port: int) -> None:
    server = await asyncio.start_server(_answer, "127.0.0.1", port)
    await server.serve_forever()


uvloop.run(_serve(int(sys.argv[1])))
