"""tiergate validate: finds the problems in manifests, with no cluster."""

import click

from tiergate.cli.ui.options import manifest_options, namespace_option, output_option

_SHOWN = 100


@click.command("validate")
@manifest_options()
@namespace_option("The namespace of manifests that name none.")
@click.option("--strict", is_flag=True, help="Exit with 1 on a warning too.")
@output_option()
def command(
    paths: tuple[str, ...],
    more_paths: tuple[str, ...],
    recursive: bool,
    namespace: str | None,
    strict: bool,
    output: str,
) -> None:
    """Find the problems in manifests, their case files and their catalog's policy. It needs no cluster.

    Exits with 1 if there is an error. Logged cases that this checkout lacks get a note, which is no fault.
    """
    from tiergate.api.problem import Problem
    from tiergate.cli.commands.validate.references import check_references
    from tiergate.cli.commands.validate.result import Finding, Validation, ValidEvalSet
    from tiergate.cli.commands.validate.sources import Sources
    from tiergate.cli.ui.output import counted, echo, show
    from tiergate.cli.ui.terminal import CommandError, escape

    try:
        sources = Sources(paths + more_paths, namespace or "default", recursive=recursive)
    except Problem as unreadable:
        raise CommandError(unreadable.message) from None
    summaries = check_references(sources)
    found, problems = sources.found, sorted(set(sources.findings), key=Finding.order)
    counts = {
        "TierCatalog": len(found.catalogs),
        "AgentTier": len(found.agents),
        "EvalSet": len(found.eval_sets),
    }
    errors = sum(problem.severity == "error" for problem in problems)
    if not errors and not any(counts.values()):
        raise CommandError("the manifests have no TierCatalog, AgentTier or EvalSet; -R reads subfolders")
    warnings = sum(problem.severity == "warning" for problem in problems)
    valid = not (errors or (strict and warnings))
    if output == "text":
        for problem in problems[:_SHOWN]:
            severity = click.style(problem.severity, fg="red" if problem.severity == "error" else "yellow")
            echo(f"{escape(problem.file)}:{problem.line}: {severity}: {escape(problem.message)}")
        if len(problems) > _SHOWN:
            echo(f"... and {len(problems) - _SHOWN} more; -o json lists them all.")
        read = [counted(count, kind) for kind, count in counts.items() if count]
        read.append(counted(sum(summary.cases or 0 for summary in summaries.values()), "case"))
        tally = f"{counted(errors, 'error')}, {counted(warnings, 'warning')}."
        if unseen := len(problems) - errors - warnings:
            tally += f" The logged cases of {counted(unseen, 'EvalSet')} were not checked."
        echo(tally if errors else f"Read {', '.join(read)}: {tally}")
    else:
        sets = [ValidEvalSet(**key._asdict(), cases=s.cases, digest=s.digest) for key, s in summaries.items()]
        show(output, Validation(valid=valid, problems=problems, eval_sets=sets).model_dump(), list)
    if not valid:
        raise SystemExit(1)
