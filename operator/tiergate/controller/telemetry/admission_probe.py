"""Reports whether the admission policy is in force. Without it, a team can write the operator's objects."""

import asyncio
import logging

from tiergate.controller.telemetry.metrics import Metrics
from tiergate.kube.client import ApiError, Kind, Kube, Rejected

log = logging.getLogger(__name__)

_API = "admissionregistration.k8s.io/v1"
_POLICY = Kind(_API, "ValidatingAdmissionPolicy", "validatingadmissionpolicies")
_BINDING = Kind(_API, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings")
_CHECK_SECONDS = 30


async def watch_admission_policy(kube: Kube, name: str, metrics: Metrics) -> None:
    known: bool | None = None
    while True:
        try:
            present = await _in_force(kube, name)
        except ApiError:
            await asyncio.sleep(2)
            continue
        metrics.admission_policy.set(present)
        if present and not known:
            log.info("The admission policy %s is in force.", name)
        elif not present and known is not False:
            log.warning("The admission policy %s is absent, so teams can get round the gate.", name)
        known = present
        await asyncio.sleep(_CHECK_SECONDS)


async def _in_force(kube: Kube, name: str) -> bool:
    try:
        policy, binding = await kube.get(_POLICY, None, name), await kube.get(_BINDING, None, name)
    except Rejected:
        return False
    if policy is None or binding is None:
        return False
    return binding["spec"]["policyName"] == name and "Deny" in binding["spec"]["validationActions"]
