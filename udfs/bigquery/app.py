"""The endpoint of BigQuery's remote functions: uvicorn --app-dir udfs/bigquery app:app

BigQuery retries 408, 429, 500, 503 and 504, so a request that can never succeed gets 400 or 413.
It shows `errorMessage` to the user and keeps it with the job, so none quotes the request.
"""

import json
import os

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

import urlnorm_df as un

KEYS = ("n1url", "n2url", "n1hash", "n2hash", "clean_url", "url_domain", "url_error")
# Loaded now, so that a request can choose among them but never name a file.
PROFILES = {
    name: un.Profile.load(name)
    for name in os.environ.get("URLNORM_PROFILES", "standard-2,web-3,momentum").split(",")
}
MAX_BYTES = 16 << 20  # BigQuery allows 5 MB in one row.
MAX_EXACT = 2**53  # Beyond this, BigQuery's JSON spells an INT64 as a string.


async def read_json(request: Request) -> object:
    too_large = HTTPException(
        413, f"the request is over {MAX_BYTES} bytes; lower max_batching_rows"
    )
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():  # A chunked request does not state its length.
        body += chunk
        if len(body) > MAX_BYTES:
            raise too_large
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise HTTPException(400, "the request is not valid JSON") from None


def read_context(context: object) -> tuple[str, un.Profile]:
    if not isinstance(context, dict) or context.keys() != {"key", "profile"}:
        raise HTTPException(400, "user_defined_context must have key and profile, and no more")
    for name, choices in ("key", KEYS), ("profile", tuple(PROFILES)):
        if context[name] not in choices:
            raise HTTPException(400, f"the {name} must be one of {', '.join(choices)}")
    return context["key"], PROFILES[context["profile"]]


def read_url(call: object) -> str | None:
    match call:
        case [str() | None as url]:
            return url
    raise HTTPException(400, "the function takes one argument, a STRING")


async def answer(request: Request) -> JSONResponse:
    batch = await read_json(request)
    if not isinstance(batch, dict) or not isinstance(batch.get("calls"), list):
        raise HTTPException(400, "the request must be an object with a list of calls")
    key, profile = read_context(batch.get("userDefinedContext"))
    urls = [read_url(call) for call in batch["calls"]]
    keys = un.normalize(urls, keys=key, profile=profile)[key].to_pylist()
    replies = [str(k) if isinstance(k, int) and abs(k) > MAX_EXACT else k for k in keys]
    return JSONResponse({"replies": replies})


async def refuse(request: Request, error: HTTPException) -> JSONResponse:
    return JSONResponse({"errorMessage": error.detail}, error.status_code, error.headers)


app = Starlette(
    routes=[Route("/", answer, methods=["POST"])], exception_handlers={HTTPException: refuse}
)
