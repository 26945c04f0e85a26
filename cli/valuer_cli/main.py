"""Gathers the subcommands, and turns a failure into a message and exit status 1."""

import atexit
import gc
import io
import os
import signal
import sys
import threading

import typer

from valuer.base.threads import FIT_THREAD, GC_OBJECTS
from valuer_cli.commands import (
    backtest,
    evaluate,
    index,
    keys,
    log,
    models,
    predict,
    report,
    revalue,
    serve,
    train,
    update,
)
from valuer_cli.terminal import as_flags, print_err

INTERRUPTED = 130  # The exit status after Ctrl-C or SIGTERM.

app = typer.Typer(
    help="Turn a table of sales into prices that people can trust.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
COMMANDS = (serve.serve, train.train, update.update, predict.predict, revalue.revalue)
for command in (*COMMANDS, evaluate.evaluate, backtest.backtest, index.index, report.report):
    app.command()(command)
app.add_typer(models.app, name="models")
app.add_typer(log.app, name="log")
app.add_typer(keys.app, name="keys")


def main(arguments: list[str] | None = None) -> None:
    """Run the command with these arguments, or the process's, and exit with its status."""
    # Valuer spreads its own work over the cores. OpenBLAS's threads would only cost memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage. Visiting them, as they come and at exit, is slow.
    gc.set_threshold(GC_OBJECTS)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwind, to remove temporary files.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # As standard error does.
    try:
        app(arguments, prog_name="valuer")
    except SystemExit as leaving:
        is_fitting = any(thread.name.startswith(FIT_THREAD) for thread in threading.enumerate())
        if leaving.code == INTERRUPTED and is_fitting:  # Python would wait for those fits to end.
            sys.stdout.flush()
            os._exit(INTERRUPTED)
        raise
    except Exception as error:
        print_err(f"Error: {_message(error)}")
        sys.exit(1)


def _message(error: Exception) -> str:
    from valuer.errors import ValuerError

    if isinstance(error, ValuerError):
        return as_flags(error.template)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error}."
    if isinstance(error, ModuleNotFoundError):
        return (
            f"This needs the package {error.name}, which is not installed. "
            "The image that only serves lacks it: use the full one."
        )
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. Use fewer rows or columns."
    raise error
