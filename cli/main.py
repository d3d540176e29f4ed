"""The two programs."""

import errno
import logging
from typing import Any

import click

from cli import (
    bank,
    demo,
    download,
    exchange,
    extract,
    live,
    predict,
    review,
    runs,
    score,
    study,
    suggest,
    train,
    tune,
)
from featbank import __version__
from featbank.errors import FeatbankError

FULL_DISK = " Finished work is saved. Make room (cache/ can go), and run the same command again."


class Notices(logging.Handler):
    """Prints above a progress bar, if there is one."""

    def emit(self, record: logging.LogRecord) -> None:
        from featbank.progress import stderr

        stderr.print(record.getMessage())


class Program(click.Group):
    """Turns bad input into a message, with no traceback."""

    def invoke(self, context: click.Context) -> Any:
        for package in ("featbank", "heads"):
            logging.getLogger(package).handlers = [Notices()]
            logging.getLogger(package).setLevel(logging.INFO)
        try:
            return super().invoke(context)
        except FeatbankError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            remedy = FULL_DISK if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else ""
            raise click.ClickException(f"{where}{error.strerror or error}.{remedy}") from None
        except KeyboardInterrupt:
            click.echo("Interrupted. Finished work is saved; the same command goes on.", err=True)
            context.exit(130)


def _program(name: str, summary: str, *commands: click.Command) -> click.Group:
    @click.group(name, Program, help=summary, commands=commands)
    @click.version_option(__version__)
    @click.option("--study", "folder", metavar="DIR", help="The study folder, for any command.")
    @click.pass_context
    def program(context: click.Context, folder: str | None) -> None:
        if folder:
            context.default_map = {str(command.name): {"study": folder} for command in commands}

    program.context_settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
    return program


featbank = _program(
    "featbank",
    "Stage 1: embed a study's videos once, into a bank of features.",
    *(study.init, study.check, study.labels, download.download, extract.extract, tune.tune),
    *(bank.list_sets, bank.verify, bank.remove, exchange.export, exchange.import_),
)
heads = _program(
    "heads",
    "Stage 2: train, score and compare heads on the bank.",
    *(train.train, runs.report, runs.list_runs, score.score, demo.demo),
    *(predict.predict, predict.export, live.live, review.review, suggest.suggest),
)
