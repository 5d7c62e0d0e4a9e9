"""A web service that runs a job for each order, shows its progress, and is told when it ends."""

import io
import json
import os
import tarfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any
from uuid import UUID

import httpx
from fastapi import FastAPI, Header, HTTPException, Request
from fastapi.responses import StreamingResponse
from standardwebhooks import Webhook, WebhookVerificationError

Job = dict[str, Any]

WEBHOOK = {"url": os.environ["WEBHOOK_URL"], "secret": os.environ["WEBHOOK_SECRET"]}

jobsubmit = httpx.AsyncClient(
    base_url=os.environ["JOBSUBMIT_URL"],
    headers={"Authorization": f"Bearer {os.environ['JOBSUBMIT_TOKEN']}"},
    # Each customer who watches progress holds a connection, for up to `wait`.
    limits=httpx.Limits(max_connections=None),
    timeout=60,
)

# Stands for your database: the last that the webhook said of each order.
orders: dict[str, Job] = {}


async def call(method: str, path: str, **options: Any) -> httpx.Response:
    reply = await jobsubmit.request(method, path, **options)
    if reply.is_error:
        raise HTTPException(reply.status_code, reply.json()["detail"])
    return reply


def for_customer(job: Job) -> Job:
    return {
        "id": job["id"],
        "state": job["state"],
        "note": (job["waiting"] or job["failure"] or {}).get("message"),
        "progress": job["progress"],
        "result": job["result"],
    }


@asynccontextmanager
async def upload_code(app: FastAPI) -> AsyncIterator[None]:
    """Once, at the start; each job then only names the package."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.add(Path(__file__).with_name("job"), arcname=".")
    async with jobsubmit:
        app.state.code = (await call("POST", "/packages", content=archive.getvalue())).json()["id"]
        yield


app = FastAPI(lifespan=upload_code)


@app.post("/orders", status_code=202)
async def place_order(
    customer: str, below: int, idempotency_key: Annotated[str | None, Header()] = None
) -> Job:
    spec = {
        "entrypoint": ["python3", "count_primes.py"],
        "runtime_env": {"working_dir": app.state.code, "env_vars": {"BELOW": below}},
        "share_key": customer,  # Customers take turns, however much one of them orders.
        "time_limit": "10m",
        "webhook": WEBHOOK,
    }
    # A customer who sends an order again gets the first one's job.
    headers = (
        {"Idempotency-Key": json.dumps([customer, idempotency_key])} if idempotency_key else {}
    )
    job = for_customer((await call("POST", "/jobs", json=spec, headers=headers)).json())
    orders.setdefault(job["id"], job)
    return job


@app.get("/orders/{order}")
async def show_order(order: UUID) -> Job:
    if str(order) not in orders:
        raise HTTPException(404, "There is no such order.")
    return orders[str(order)]


@app.get("/orders/{order}/progress")
async def show_progress(order: UUID) -> StreamingResponse:
    """Server-Sent Events, one for each change, until the job is done."""

    async def changes(reply: httpx.Response) -> AsyncIterator[str]:
        while True:
            if reply.status_code != httpx.codes.NOT_MODIFIED:
                yield f"data: {json.dumps(for_customer(reply.json()))}\n\n"
                if reply.json()["done"]:
                    return
            known = {"If-None-Match": reply.headers["ETag"]}
            reply = await call("GET", f"/jobs/{order}?wait=30s", headers=known)

    first = await call("GET", f"/jobs/{order}")
    return StreamingResponse(changes(first), media_type="text/event-stream")


@app.post("/webhook", status_code=204)
async def receive_webhook(request: Request) -> None:
    """Told of a hang and of the end. Events may come twice or out of order."""
    try:
        event = Webhook(WEBHOOK["secret"]).verify(await request.body(), dict(request.headers))
    except WebhookVerificationError as error:
        raise HTTPException(401, str(error)) from error
    if orders.get(event["job_id"], {}).get("state") not in ("succeeded", "failed", "cancelled"):
        orders[event["job_id"]] = for_customer(event["job"])
