"""Prints the probes' table of docs/checks.md, and then each reply on which a probe and the label differ."""

from dev.probes import FILES, scored, table_rows

print(*table_rows(), sep="\n")
for path in FILES:
    for _, label, passed, reply in scored(path):
        if passed != (label == "pass"):
            print(f"{path.stem}: should {label}: {reply!r}")
