"""Scripted models for the examples that run a harness or generated code."""

from dev.testbed.example_answers import manifests

QUEUES = {"charged twice": "billing", "parcel": "shipping", "password": "security"}
CODE = {
    "slug": "import re\n\ndef slug(title):\n    return '-'.join(re.findall(r'\\w+', title.lower()))",
    "median": "from statistics import median",
}
UPPER_MEDIAN = "def median(numbers):\n    return sorted(numbers)[len(numbers) // 2]"


def answering(answers, form="{}"):
    """A model that gives the answer of the first phrase that the question has."""

    def answer(body):
        question = str(body["messages"][-1]["content"])
        return form.format(next(text for phrase, text in answers.items() if phrase in question))

    return answer


good_router = answering(QUEUES)
bad_router = answering(QUEUES | {"password": "billing"})
good_coder = answering(CODE, "Here it is:\n```python\n{}\n```")
bad_coder = answering(CODE | {"median": UPPER_MEDIAN}, "```python\n{}\n```")


def example(name):
    """Its objects, by kind."""
    return {manifest["kind"]: manifest for manifest in manifests(name)}
