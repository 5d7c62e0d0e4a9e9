"""A web service that runs a job for each order, shows its progress, and is told when it ends."""

import hashlib
import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any
from uuid import UUID

from fastapi import FastAPI, Header, HTTPException, Request
from fastapi.responses import JSONResponse, StreamingResponse
from standardwebhooks import Webhook, WebhookVerificationError

import jobsubmit

Order = dict[str, Any]

CODE = Path(__file__).with_name("job")
WEBHOOK = {"url": os.environ["WEBHOOK_URL"], "secret": os.environ["WEBHOOK_SECRET"]}

# It rides out a server's restart, but a customer should not wait long for that.
client = jobsubmit.AsyncClient(retry_for=10)

# Stands for your database: the last that the webhook said of each order.
orders: dict[str, Order] = {}


def for_customer(job: dict[str, Any]) -> Order:
    return {
        "id": job["id"],
        "state": job["state"],
        "note": (job["waiting"] or job["failure"] or {}).get("message"),
        "progress": job["progress"],
        "result": job["result"],
    }


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with client:
        await client.cluster()  # So a wrong URL or token stops the start, and not the first order.
        yield


app = FastAPI(lifespan=lifespan)


@app.exception_handler(jobsubmit.Error)
async def pass_on_refusal(request: Request, error: jobsubmit.Error) -> JSONResponse:
    status = error.status or (400 if isinstance(error, jobsubmit.InvalidArgument) else 503)
    return JSONResponse({"detail": str(error)}, status)


@app.post("/orders", status_code=202)
async def place_order(
    customer: str, below: int, idempotency_key: Annotated[str | None, Header()] = None
) -> Order:
    # A customer who sends an order again gets the first one's job.
    key = hashlib.sha256(json.dumps([customer, idempotency_key]).encode()).hexdigest()
    job = await client.submit(
        ["python3", "count_primes.py"],
        working_dir=CODE,  # Uploaded with the first order; the server has it from then on.
        env_vars={"BELOW": str(below)},
        share_key=customer,  # Customers take turns, however much one of them orders.
        time_limit="10m",
        webhook=WEBHOOK,
        idempotency_key=key if idempotency_key else None,
    )
    order = for_customer(job.info)
    orders.setdefault(job.id, order)
    return order


@app.get("/orders/{order}")
async def show_order(order: UUID) -> Order:
    if str(order) not in orders:
        raise HTTPException(404, "There is no such order.")
    return orders[str(order)]


@app.get("/orders/{order}/progress")
async def show_progress(order: UUID) -> StreamingResponse:
    """Server-Sent Events: the order as it is now, and after each change until its end."""
    job = await client.get(str(order))

    async def changes() -> AsyncIterator[str]:
        async for info in job.watch():
            yield f"data: {json.dumps(for_customer(info))}\n\n"

    return StreamingResponse(changes(), media_type="text/event-stream")


@app.post("/webhook", status_code=204)
async def receive_webhook(request: Request) -> None:
    """Told of a hang and of the end. Events may come twice or out of order."""
    try:
        event = Webhook(WEBHOOK["secret"]).verify(await request.body(), dict(request.headers))
    except WebhookVerificationError as error:
        raise HTTPException(401, str(error)) from error
    if orders.get(event["job_id"], {}).get("state") not in ("succeeded", "failed", "cancelled"):
        orders[event["job_id"]] = for_customer(event["job"])
