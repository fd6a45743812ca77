"""Worker processes that end when the command that started them does."""

import atexit
import gc
import os
import threading
import time
from typing import Any

import joblib


def worker_pool(processes: int, **options: Any) -> Any:
    """A `joblib.Parallel`, with these options, whose workers each keep to one thread."""
    with joblib.parallel_config(
        "loky", inner_max_num_threads=1, initializer=_end_with, initargs=(os.getpid(),)
    ):
        return joblib.Parallel(processes, **options)


def _end_with(parent: int) -> None:
    """A process that is killed outright cannot stop its workers, so each watches for that."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    atexit.register(gc.freeze)  # its command waits for it to exit
    if os.name == "posix":  # elsewhere an orphan keeps its parent's id
        threading.Thread(target=watch, daemon=True).start()
