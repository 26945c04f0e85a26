"""Scores each part of a folder into a part of another, so that parts can be scored anywhere."""

import shutil
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import BinaryIO

from valuer.base.files import TEMP_PREFIX, temp_path_in
from valuer.batch.executors import ChunkExecutor, thread_executor
from valuer.batch.run import BatchJob, BatchRun, BatchSummary, Progress
from valuer.errors import InputError, NoRowsError
from valuer.inference.predictor import Predictor

# Takes each part's job and output file, and gives their summaries.
PartsMap = Callable[[list[tuple[BatchJob, Path]]], Iterable[BatchSummary]]


def score_part(
    executor: ChunkExecutor, predictor: Predictor, job: BatchJob, output: Path
) -> BatchSummary:
    """Write one part's results. An empty part gives no file."""
    try:
        return BatchRun(predictor, job).write(executor, output)
    except NoRowsError:
        return BatchSummary()


def write_parts(
    job: BatchJob, folder: Path, score_all: PartsMap, progress: Progress
) -> BatchSummary:
    """Fill an empty folder with the scored parts: all of them, or none."""
    folder, summary = folder.resolve(), BatchSummary()
    if any(not path.name.startswith(TEMP_PREFIX) for path in folder.iterdir()):
        raise InputError(f"The folder {folder.name} is not empty. Name a new one for the parts.")
    temp_folder, work = temp_path_in(folder if folder.is_mount() else folder.parent), []
    try:
        for part in job.parts:
            output = temp_folder / (
                part.relative_to(job.source) if part != job.source else part.name
            )
            if output.suffix.lower() not in (".csv", ".parquet"):
                output = output.with_name(f"{output.name}.csv")
            output.parent.mkdir(parents=True, exist_ok=True)
            work.append(
                (replace(job, source=job.source.absolute(), parts=[part.absolute()]), output)
            )
        for done, of_part in enumerate(score_all(work), 1):
            summary.add(of_part)
            progress(done / len(work), summary.rows)
        for abandoned in list(temp_folder.rglob(f"{TEMP_PREFIX}*")):  # By a worker that died.
            abandoned.unlink()
        try:
            temp_folder.replace(folder)
        except OSError:  # A mount point cannot be replaced.
            for path in list(temp_folder.iterdir()):
                shutil.move(path, folder)
    finally:
        shutil.rmtree(temp_folder, ignore_errors=True)
    return summary


def score_files(
    predictor: Predictor,
    job: BatchJob,
    output: Path | BinaryIO,
    scheduler: str | None,
    progress: Progress,
) -> BatchSummary:
    """Score a job into one table, or into parts if `output` is a folder; here, or on a cluster."""
    predictor.check_options(job.options)
    with ExitStack() as stack:
        if scheduler is None:
            executor = stack.enter_context(thread_executor(predictor))
            score_all: PartsMap = partial(starmap, partial(score_part, executor, predictor))
        else:
            from valuer.batch.cluster import dask_cluster

            executor, score_all = stack.enter_context(
                dask_cluster(predictor, scheduler, score_part)
            )
        if isinstance(output, Path) and output.is_dir():
            return write_parts(job, output, score_all, progress)
        return BatchRun(predictor, job, progress).write(executor, output)
