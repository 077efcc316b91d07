"""The files that `tiergate eval` writes. Each format is imported only if it is asked for."""

from tiergate.cli.commands.eval.output import Printed
from tiergate.cli.report.saved import local_report, view_of_local
from tiergate.cli.ui.git_ignore import STDOUT, keep_out_of_git
from tiergate.local.options import Options
from tiergate.local.running import LocalRun


def keep_files_out_of_git(options: Options) -> None:
    """For a run on logged calls, since replies and reports quote them. Raises Problem."""
    written = (options.replies, options.save_report, options.html, options.junit, STDOUT)
    keep_out_of_git(read=(options.cases_file,) if options.cases_file else (), written=written)


def write_files(options: Options, result: Printed, runs: list[LocalRun]) -> None:
    """The report and the page hold one run; the options allow them only where there is one."""
    if options.junit:
        from tiergate.cli.commands.eval.junit import junit_xml

        options.junit.write_bytes(junit_xml(result, runs))
    if not (options.save_report or options.html):
        return
    from tiergate.cli.report.page import page

    for run in runs:
        report = local_report(run)
        if options.save_report:
            options.save_report.write_bytes(report.model_dump_json().encode() + b"\n")
        if options.html:
            options.html.write_bytes(page(view_of_local(report)))
