"""Carries out `tiergate eval`: from its options to its output and exit code.

What shows the result is imported late, so that the first request does not wait for it.
"""

import asyncio
import sys
import traceback
from importlib import import_module
from pathlib import Path
from threading import Timer
from typing import TYPE_CHECKING, NoReturn

import click

from tiergate.api.catalog import Policy
from tiergate.api.evalset import Case, EvalSetSpec, Request
from tiergate.api.parts.verdict import Phase
from tiergate.api.problem import Problem
from tiergate.api.reasons import Reason
from tiergate.cli.commands.eval.combinations import check
from tiergate.cli.ui.terminal import CommandError, note, progress_bar
from tiergate.evals.evalset.files import logged_config_maps
from tiergate.kube import clock
from tiergate.local.local_input import subject_in
from tiergate.local.options import Options
from tiergate.local.running import LocalRun, Session
from tiergate.manifests.load import Manifests, load
from tiergate.manifests.logged_cases import holds_logged_calls

if TYPE_CHECKING:
    from tiergate.cli.commands.eval.output import Printed

_EXIT_CODES = {Phase.PASSED: 0, Phase.FAILED: 1, Phase.INCONCLUSIVE: 1, Phase.ERROR: 2}


def evaluate(options: Options) -> NoReturn:
    output = options.output
    try:
        check(options)
        result, runs = _evaluate(options)
    except Problem as problem:
        _refuse(problem.reason, problem.message, output)
    except OSError as error:
        _refuse(Reason.FILE_ERROR, f"{error.filename}: {error.strerror}", output)
    except KeyboardInterrupt:
        _refuse(Reason.INTERRUPTED, "interrupted before a verdict", output)
    except click.ClickException:
        raise
    except Exception as error:
        # Python's own exit code, 1, would read as Failed. The error's text may quote a key.
        place = traceback.extract_tb(error.__traceback__)[-1]
        _refuse(
            Reason.CRASHED, f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}", output
        )
    _finish(options, result, runs)


def _finish(options: Options, result: "Printed", runs: list[LocalRun]) -> NoReturn:
    from tiergate.cli.commands.eval.files import write_files
    from tiergate.cli.ui.output import echo, show

    try:
        write_files(options, result, runs)
    except OSError as error:
        raise CommandError(f"{error.filename or 'an output file'}: {error.strerror}") from None
    finally:
        if options.output == "json":
            show(options.output, result.to_json(), list)
        else:
            echo(result.as_text())
    raise SystemExit(_EXIT_CODES[result.phase])


def _evaluate(options: Options) -> tuple["Printed", list[LocalRun]]:
    """What to print, and the runs that the output files are about."""
    session = Session(options, note, progress_bar)
    if options.changed:
        from tiergate.cli.commands.eval.changed import run_changed  # It imports the Kubernetes client.

        return run_changed(options, session)
    _import_aiohttp()
    for part in (Case, Request, EvalSetSpec, Policy):  # Or each model that holds one would build it again.
        part.model_rebuild()
    found = load(
        options.paths + options.more_paths, options.namespace or "default", recursive=options.recursive
    )
    if options.is_search:  # Prices choose among its candidates. A single run is spared their slow import.
        _add_list_prices(found)
    subject = subject_in(found, options, note)
    has_stored = any(logged_config_maps(each.spec) for each in found.eval_sets.values())
    if (has_stored or options.cases_file) and holds_logged_calls(subject.suite.cases):
        from tiergate.cli.commands.eval.files import keep_files_out_of_git

        keep_files_out_of_git(options)
    if options.is_search:
        from tiergate.cli.commands.eval.output import SearchResult
        from tiergate.local.candidates import search

        outcome = asyncio.run(search(subject, options, session))
        return SearchResult.of(outcome), [
            run for name, run in outcome.runs.items() if name == outcome.decisive
        ]
    plan = subject.plan_for(subject.candidate(*options.to_tiers))
    _import_meanwhile("tiergate.cli.commands.eval.files", after_seconds=0.1)  # While the models answer.
    run = session.run(plan)
    from tiergate.cli.commands.eval.output import result_of

    return result_of(run), [run]


def _import_meanwhile(module: str, after_seconds: float = 0) -> Timer:
    sys.setswitchinterval(0.0001)  # Or each thread would wait 5 ms for its turn after every system call.
    thread = Timer(after_seconds, import_module, [module])
    thread.start()
    return thread


def _import_aiohttp() -> None:
    """Returns at its slowest step, in which OpenSSL reads the trusted certificates on a second core.

    Until then the import is Python's own work, and two threads would only take the lock from each other.
    """
    thread = _import_meanwhile("aiohttp")
    while thread.is_alive() and "aiohttp.connector" not in sys.modules:
        thread.join(0.003)


def _add_list_prices(found: Manifests) -> None:
    from tiergate.costs.list_prices import with_list_prices

    for name, catalog in found.catalogs.items():
        found.catalogs[name], taken = with_list_prices(catalog, clock.now())
        for sentence in taken:
            note(sentence)


def _refuse(reason: str, message: str, output: str) -> NoReturn:
    from tiergate.cli.commands.eval.output import NoVerdict
    from tiergate.cli.ui.output import show

    if output == "json":
        show(output, NoVerdict(reason=reason, message=message).to_json(), list)
    raise CommandError(message)
