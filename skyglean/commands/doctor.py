"""`skyglean doctor`."""

import textwrap

import typer


def doctor() -> None:
    """Check the device, faiss, database, broker, workers, disk and stored files."""
    from skyglean.webapp.startup import load_apps

    load_apps()
    from skyglean.workers.checkup import examine

    is_well = True
    for subject, finding in examine():
        print(f"{'PROBLEM' if finding.fix else 'ok':9}{subject:10}{finding.state}", flush=True)
        if finding.fix:
            print(textwrap.indent(finding.fix, " " * 19))
            is_well = False
    raise typer.Exit(0 if is_well else 1)
