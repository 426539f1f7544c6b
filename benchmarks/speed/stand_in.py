"""A scripted OpenAI-compatible model: four calls a case, 200 ms each, at almost no CPU.

python -m benchmarks.speed.stand_in PORT
"""

import asyncio
import re
import sys
from itertools import count

import orjson
import uvloop

from benchmarks.speed.workload import candidate_sql

SECONDS_A_CALL = 0.2
CALLS_A_CASE = 4
_ids = count()


def completion(request: dict) -> dict:
    messages = request["messages"]
    question = next(message["content"] for message in messages if message["role"] == "user")
    number = int(re.search(r"\d+", str(question))[0])
    calls = [
        ("sql_db_list_tables", {}),
        ("sql_db_schema", {"table_names": "orders"}),
        ("sql_db_query", {"query": candidate_sql(number)}),
    ]
    step = sum(message["role"] == "tool" for message in messages)
    message = {"role": "assistant", "content": f"It is {messages[-1]['content']}."}
    if step < len(calls):
        function = {"name": calls[step][0], "arguments": orjson.dumps(calls[step][1]).decode()}
        call = {"id": f"call_{next(_ids)}", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
    reason = "tool_calls" if step < len(calls) else "stop"
    return {
        "id": f"chatcmpl-{next(_ids)}",
        "object": "chat.completion",
        "created": 0,
        "model": "stand-in",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 400, "completion_tokens": 30, "total_tokens": 430},
    }


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while head := await reader.readuntil(b"\r\n\r\n"):
            length = re.search(rb"(?i)content-length: (\d+)", head)
            body = await reader.readexactly(int(length[1]) if length else 0)
            is_chat = b"/chat/completions" in head
            reply = orjson.dumps(completion(orjson.loads(body)) if is_chat else {})
            await asyncio.sleep(SECONDS_A_CALL if is_chat else 0)
            writer.write(
                b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
                b"Content-Length: %d\r\n\r\n%s" % (len(reply), reply)
            )
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main(port: int) -> None:
    server = await asyncio.start_server(serve, "127.0.0.1", port, backlog=2048)
    print("ready", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main(int(sys.argv[1])))
