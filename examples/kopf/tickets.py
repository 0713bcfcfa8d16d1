"""Issues one ticket, a ConfigMap, for each Booking."""

import os
from typing import Any

import kopf
import pykube

FAULTY = os.environ.get("SETTLE_VARIANT") == "faulty"


@kopf.on.startup()
def configure(settings: kopf.OperatorSettings, **_: Any) -> None:
    # Time is real, so a retry should come well within the scenario's horizon.
    settings.execution.default_backoff = 1


@kopf.on.create("example.com", "v1", "bookings")
def issue(name: str | None, spec: kopf.Spec, **_: Any) -> dict[str, str]:
    # The bug: kopf notes that a handler is done only after it returns. If the operator dies in
    # between, the handler runs again, and a generated name does not collide with the first.
    metadata = {"generateName": f"{name}-"} if FAULTY else {"name": f"{name}-ticket"}
    body = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {**metadata, "labels": {"app": "ticket"}},
        "data": {"seat": spec["seat"]},
    }
    kopf.append_owner_reference(body)
    kopf.adjust_namespace(body)
    ticket = pykube.ConfigMap(pykube.HTTPClient(pykube.KubeConfig.from_env()), body)
    try:
        ticket.create()
    except pykube.exceptions.HTTPError as error:
        if error.code != 409:
            raise
    return {"ticket": ticket.name}
