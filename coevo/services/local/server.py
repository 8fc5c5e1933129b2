"""The server's process: `python server.py MODEL.gguf` prints its address, then serves until standard input closes."""

import os
import sys

# On a few cores, reading prompts is most of the work and batching does not speed it up. With one slot, the criteria
# of an answer reuse its prefix in turn, where several slots would each read it, and a request has the whole context.
SLOTS = 1


def main(model: str) -> None:
    # By default idle threads spin for so long that one busy core elsewhere all but stops the server.
    # OpenMP reads this when it is loaded.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = model
    params.hostnames = ["127.0.0.1"]
    params.port = 0  # any free one
    params.ui = False
    params.verbosity = 1  # errors only
    if hasattr(os, "sched_getaffinity"):  # llama.cpp counts the machine's cores, not those that it may use
        allowed = len(os.sched_getaffinity(0))
        if allowed < (os.cpu_count() or 1):
            params.cpuparams.n_threads = params.cpuparams_batch.n_threads = allowed
    params.n_parallel = SLOTS
    params.n_ctx = 0  # the model's own
    params.fit_params = False  # fitting may shrink the context
    params.cache_ram_mib = 1024  # keeps each role's prefix while the others take their turn
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    sys.stdin.read()  # the pipe closes however the parent ends, even by kill -9
    os._exit(0)  # nothing needs saving, and llama.cpp's own shutdown would wait for replies that nobody reads


if __name__ == "__main__":
    main(sys.argv[1])
