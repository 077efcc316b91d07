from tiergate.api.meta import ObjectKey
from tiergate.kube.queue import Item, WorkQueue


async def test_edits_go_first_and_endless_edits_do_not_starve_the_rest():
    queue, taken = WorkQueue(), []
    edited, other = (Item("AgentTier", ObjectKey(namespace, "agent")) for namespace in ("edited", "other"))
    for _ in range(8):
        queue.add(other)
        queue.add(edited, urgent=True)
        taken.append(await queue.take())
        queue.done(taken[-1])
    assert taken == [edited, edited, edited, other] * 2
