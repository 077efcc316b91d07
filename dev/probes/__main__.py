"""Prints what the probes' phrases make of labelled replies, and then each reply that they get wrong."""

from dev.probes import FILES, fate, labelled, table_rows

print(*table_rows(), sep="\n")
for path in FILES:
    for case, label, reply in labelled(path):
        if fate(case, reply) not in ("judged", f"{label}ed"):
            print(f"{path.stem}: should {label}: {reply!r}")
