"""Logged prose, models that reword it or change its facts, and a judge that can tell them apart."""

import json

CHECKS = [{"type": "matches_reference", "orJudge": True}]


def logged(parcel):
    return f"Parcel {parcel} has left our warehouse and should reach you within 3 working days."


def _reworded(parcel):
    return f"Expect parcel {parcel} in 3 working days, as it is on its way."


def logged_case(parcel, model):
    reference = {"role": "assistant", "content": logged(parcel)}
    return {"id": parcel, "input": parcel, "reference": reference, "answeredBy": [model]}


def logged_set(team, count, **gate):
    """Gives the team's agent a log of its premium model, which then judges."""
    team.answer("premium", judge)
    cases = [logged_case(f"p{number}", team.model("premium")) for number in range(count)]
    return team.eval_set(cases, checks=CHECKS, gate={"rule": "NonInferiority", **gate})


def paraphrase(request):
    return _reworded(request["messages"][-1]["content"])


def changed_fact(request):
    return logged(request["messages"][-1]["content"]).replace("within 3", "within 30")


def material_of(request):
    """What a judge was shown, or None if the request is not for a judge."""
    _, found, rest = request["messages"][-1]["content"].partition("Material:\n")
    return json.JSONDecoder().raw_decode(rest)[0] if found else None


def choice(better):
    return json.dumps({"reason": "I compared the parcel and the days.", "better": better})


def judge(request):
    material = material_of(request)
    parcel = material["question"][-1]["content"]
    replies = (" ".join(material[side]["reply"].split()) for side in "AB")
    a, b = (logged(parcel) in reply or _reworded(parcel) in reply for reply in replies)
    return choice("equal" if a == b else "A" if a else "B")
