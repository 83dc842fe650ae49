"""msimg demo"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Context, Exit, Option

from msimg_cli.commands import options


def run(
    context: Context,
    output: Annotated[Path, Option("-o", "--output", metavar="FOLDER", help="Where the demo works.")] = Path(
        "msimg-demo"
    ),
    tutorial: Annotated[bool, Option("--tutorial", help="Only write the files of the tutorial.")] = False,
    force: options.Force = False,
    jobs: options.Jobs = None,
) -> None:
    """Simulate small studies, take them through every step, and show the commands."""
    from msimg_cli.simulation.demo import STEPS, answers, arguments_of, write_studies, write_tutorial
    from msimg_cli.system import console, parallel

    parallel.configure(jobs)
    if tutorial:
        write_tutorial(output, force)
        console.result(f"{output}: simulated runs to learn from in raw, and later ones to predict in new")
        return
    import torch  # noqa: F401  (without the train extra, say so before any work)

    write_studies(output, force)
    console.result(
        f"All data here are simulated. The markers that were planted are in {output / 'simulated'}."
    )
    for title, lines in STEPS.items():
        console.result()
        console.result(f"# {title}")
        for line in lines:
            arguments = arguments_of(line, output)
            if jobs and arguments[0] != "info":
                arguments += ["--jobs", str(jobs)]
            console.result(f"$ msimg {shlex.join(arguments)}")
            if status := context.obj.run(arguments):
                raise Exit(status)
    console.result_table(answers(output))
    console.result()
    console.result(f"Open {output / 'model' / 'report.html'} in a browser.")
