"""Running independent tasks here, on joblib's workers, or on a Dask cluster."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

from validity.errors import InputError, whole_number
from validity.progress import progress

Work = Callable[[Any, Any], Any]
Finished = Generator[tuple[int, Any], None, None]


@dataclass(frozen=True)
class Workers:
    """`n_jobs` is joblib's. `scheduler` is a Dask client, or its scheduler's address."""

    n_jobs: int | None = None
    scheduler: Any = None

    def __post_init__(self) -> None:
        if self.n_jobs is not None and whole_number("n_jobs", self.n_jobs, -1_024, 1_024) == 0:
            raise InputError("n_jobs cannot be 0. Give a number of workers, or -1 for every core.")

    def run(
        self, work: Work, shared: Any, tasks: Sequence[Any], label: str
    ) -> Iterator[tuple[int, Any]]:
        """Each task's position and `work(shared, task)`, as they finish."""
        start = self._on_joblib if self.scheduler is None else self._on_dask
        with (
            progress(label, len(tasks)) as advance,
            closing(start(work, shared, tasks)) as finished,
        ):
            for item in finished:
                yield item
                advance(1)

    def _on_joblib(self, work: Work, shared: Any, tasks: Sequence[Any]) -> Finished:
        from joblib import Parallel, delayed

        parallel = Parallel(self.n_jobs, return_as="generator_unordered", batch_size=1)
        yield from parallel(delayed(_numbered)(work, shared, *task) for task in enumerate(tasks))

    def _on_dask(self, work: Work, shared: Any, tasks: Sequence[Any]) -> Finished:
        if find_spec("distributed") is None:
            raise InputError(
                'A scheduler needs Dask. Run: pip install "discriminant-validity[dask]".'
            )
        from distributed import Client, as_completed

        with ExitStack() as stack:
            try:
                client = self.scheduler
                if isinstance(client, str):
                    client = stack.enter_context(Client(client, set_as_default=False, timeout=10))
                # Every worker gets its copy once, so the loss of any one of them loses no data.
                [sent] = client.scatter([_Parcel(shared)], broadcast=True, hash=False)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"Cannot use the Dask scheduler {self.scheduler!r}: {error}. Check its "
                    "address, and that it has workers."
                ) from error
            futures = [
                client.submit(_unpacked, work, sent, _Parcel(task), pure=False)
                for task in enumerate(tasks)
            ]
            stack.callback(client.cancel, futures)
            for future in as_completed(futures, loop=client.loop):
                yield future.result()


class _Parcel:
    """Keeps Dask from reading a list, a dict or a dataclass as a graph of tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _unpacked(work: Work, shared: _Parcel, task: _Parcel) -> tuple[int, Any]:
    return _numbered(work, shared.content, *task.content)


def _numbered(work: Work, shared: Any, position: int, task: Any) -> tuple[int, Any]:
    # Threaded BLAS sums in an order that depends on its threads, and would crowd the workers.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return position, work(shared, task)


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
