"""An EvalSet is read once for each content, and its bytes stay out of the operator's memory."""

from datetime import timedelta

import pytest

from dev.testbed.memory_api import MemoryApi
from dev.testbed.team import case, jsonl
from tiergate.api.meta import ObjectKey
from tiergate.api.names import CASES_LABEL
from tiergate.controller.cache import evalsets
from tiergate.controller.cache.evalsets import EvalSetCache
from tiergate.controller.cache.store import Store
from tiergate.controller.isolation.workshop import Workshop
from tiergate.controller.settings import Settings
from tiergate.gate.facts import Loading
from tiergate.kube import clock

FROM_A_FILE = {"casesFrom": [{"configMapKeyRef": {"name": "file", "key": "c.jsonl"}}]}


class Sets:
    """The real cache and tasks. It is its own pool, which runs each task in place and counts them."""

    def __init__(self):
        self.api, self.reads, self._generation = MemoryApi(), 0, 0
        self.store = Store(self.api, Settings(runs_namespace="runs", runner_image="runner"))
        self.workshop = Workshop(self)
        self.cache = EvalSetCache(self.store, self.workshop, lambda _: None)

    async def run(self, _namespace, task, _on_turn):
        self.reads += 1
        return task()

    def close(self):
        pass

    def file(self, *ids):
        data = {"c.jsonl": jsonl(map(case, ids))}
        self.store.case_files.put(self.api.write("file", labels={CASES_LABEL: "true"}, data=data))

    def write(self, name="set", **spec):
        self._generation += 1
        self.api.write(name, spec=spec)
        body = self.api.objects["ns", name]
        body["metadata"]["generation"] = self._generation
        self.store.eval_sets.put(body)

    async def content(self, name="set"):
        key = ObjectKey("ns", name)
        self.cache.load(key)
        await self.cache.background.wait(key, 30)
        return self.cache.content(key)


@pytest.fixture
async def sets():
    sets = Sets()
    yield sets
    sets.workshop.close()


async def test_only_new_content_is_read(sets):
    sets.file("a")
    sets.write(**FROM_A_FILE, version="1")
    first = await sets.content()

    sets.file("a")
    sets.write(**FROM_A_FILE, version="2")
    sets.write("copy", **FROM_A_FILE)
    assert isinstance(sets.cache.content(ObjectKey("ns", "set")), Loading)
    second, copy = await sets.content(), await sets.content("copy")
    launched = sets.cache.copy_resolved(ObjectKey("ns", "set"), sets.workshop.new_folder() / "resolved")
    assert (second.version, second.suite, copy.suite, launched) == ("2", *[first.suite] * 3)
    assert sets.reads == 1

    sets.file("a", "b")
    edited = await sets.content()
    assert (edited.suite.cases, edited.edited.kind, edited.edited.name, sets.reads) == (
        2,
        "ConfigMap",
        "file",
        2,
    )


async def test_endless_edits_do_not_keep_a_set_loading(sets, monkeypatch):
    key, began = ObjectKey("ns", "set"), clock.now()
    for minutes in (0, 9, 10):
        assert minutes == 0 or isinstance(sets.cache.content(key), Loading)
        monkeypatch.setattr(clock, "now", lambda minutes=minutes: began + timedelta(minutes=minutes))
        sets.write(cases=[case(f"c{minutes}")])
        sets.cache.load(key)
    assert "edited faster than it can be read" in sets.cache.content(key).message
    assert (await sets.content()).suite.cases == 1


async def test_the_store_holds_no_file_and_no_large_spec(sets):
    sets.file("PRIVATE")
    sets.write(**FROM_A_FILE, cases=[case("PRIVATE-inline", input="x" * 9000)])
    assert (await sets.content()).suite.cases == 2
    assert not [entry for table in sets.store.tables for entry in table if b"PRIVATE" in entry.raw]


async def test_a_set_that_has_left_the_disk_is_read_again(sets, monkeypatch):
    monkeypatch.setattr(evalsets, "_DISK_BYTES", 1)
    for name in ("old", "new"):
        sets.write(name, cases=[case(name)])
        await sets.content(name)
    key, target = ObjectKey("ns", "old"), sets.workshop.new_folder() / "resolved"
    assert sets.cache.copy_resolved(key, target) is None
    assert (await sets.content("old")).suite == sets.cache.copy_resolved(key, target)
    assert b'"old"' in target.read_bytes()
