"""A stand-in for the operator's Kubernetes client, for tests that must order single requests."""

import asyncio
import copy
import itertools

from tiergate.kube.client import ApiError, Conflict, NotFound


class MemoryApi:
    """Objects of one kind. While `answering` is clear, an answer is made and then held back."""

    def __init__(self):
        self.objects = {}
        self.down = False
        self.answering = asyncio.Event()
        self.answering.set()
        self._versions = itertools.count(1)

    def write(self, name, namespace="ns", labels=None, **fields):
        metadata = {"name": name, "namespace": namespace, "uid": name, "labels": labels or {}}
        body = {**fields, "metadata": {**metadata, "resourceVersion": str(next(self._versions))}}
        self.objects[namespace, name] = body
        return copy.deepcopy(body)

    async def get(self, kind, namespace, name, **_):
        return await self._answer(self.objects.get((namespace, name)))

    async def list(self, kind, namespace=None, **_):
        for body in await self._answer(list(self.objects.values())):
            yield body

    async def create(self, kind, body):
        if (body["metadata"]["namespace"], body["metadata"]["name"]) in self.objects:
            raise Conflict(409, "it exists")
        return await self._store(body)

    async def replace(self, kind, body):
        current = self.objects.get((body["metadata"]["namespace"], body["metadata"]["name"]))
        if current is None:
            raise NotFound(404, "it is gone")
        if current["metadata"]["resourceVersion"] != body["metadata"]["resourceVersion"]:
            raise Conflict(409, "it has changed")
        return await self._store(body)

    async def _store(self, body):
        metadata, fields = body["metadata"], {key: body[key] for key in body if key != "metadata"}
        stored = self.write(metadata["name"], metadata["namespace"], metadata.get("labels"), **fields)
        return await self._answer(stored)

    async def _answer(self, answer):
        if self.down:
            raise ApiError(0, "no answer")
        answer = copy.deepcopy(answer)
        await self.answering.wait()
        return answer
