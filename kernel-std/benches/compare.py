"""Times CUB, cuBLAS and a CUDA copy, and then runs the benchmark against those figures.

    python3 compare.py cargo bench -p kernel-std -- [FILTER...]

The arguments are the benchmark's command. With none, it prints the figures in the form that `--peers` reads.
It needs nvcc, and PyTorch, through which it calls cuBLAS. Timing is as in speed/harness.rs.
"""

import functools
import pathlib
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

SAMPLES, SAMPLE_MILLISECONDS, MAX_CALLS = 15, 2.0, 20

# Element type, batches, m, n, k, and which factor is stored transposed.
PRODUCTS = [
    ("f32", 1, 4096, 4096, 4096, ""),
    ("f32", 1, 4096, 4096, 4096, "A"),
    ("f32", 1, 4096, 4096, 4096, "B"),
    ("f32", 1, 4095, 4095, 4095, ""),
    ("f32", 1, 512, 512, 512, ""),
    ("f32", 1, 1024, 1024, 1024, ""),
    ("f32", 1, 3000, 3001, 2999, ""),
    ("f32", 1, 64, 8192, 4096, ""),
    ("f32", 1, 1, 8192, 8192, ""),
    ("f32", 64, 256, 256, 256, ""),
    ("f32", 1, 8192, 1, 8192, ""),
    ("f32", 1, 16, 8192, 4096, ""),
    ("f16", 1, 4096, 4096, 4096, ""),
    ("f16", 1, 4096, 4096, 4096, "B"),
    ("f16", 1, 4095, 4095, 4095, ""),
    ("f16", 1, 1024, 1024, 1024, ""),
    ("f16", 1, 1, 8192, 8192, ""),
]


def milliseconds(torch: Any, call: Callable[[], object]) -> float:
    """The median time of a call. Calls are replayed from a graph, so that Python's overhead is not counted."""

    def replays(calls: int, count: int) -> Iterator[float]:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(calls):
                call()
        for _ in range(count):
            start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
            start.record()
            graph.replay()
            end.record()
            end.synchronize()
            yield start.elapsed_time(end) / calls

    call()
    calls = int(min(max(SAMPLE_MILLISECONDS / min(replays(1, 2)), 1), MAX_CALLS))
    return statistics.median(list(replays(calls, SAMPLES + SAMPLES // 2))[-SAMPLES:])


def torch_figures() -> Iterator[str]:
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False

    def random_matrix(element: str, batches: int, rows: int, columns: int, by_columns: bool) -> Any:
        dtype = {"f32": torch.float32, "f16": torch.float16}[element]
        shape = (batches, columns, rows) if by_columns else (batches, rows, columns)
        values = torch.empty(shape, dtype=dtype, device="cuda").uniform_(-1, 1).squeeze(0)
        return values.mT if by_columns else values

    for element, batches, m, n, k, transposed in PRODUCTS:
        matrix = functools.partial(random_matrix, element, batches)
        a, b, c = matrix(m, k, transposed == "A"), matrix(k, n, transposed == "B"), matrix(m, n, False)
        size = f"{batches} of {m}×{n}×{k}" if batches > 1 else f"{m}×{n}×{k}"
        order = f", {transposed}ᵀ" if transposed else ""
        yield f"cuBLAS {element} {size}{order}\t{milliseconds(torch, functools.partial(torch.matmul, a, b, out=c))}\n"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        program, peers = pathlib.Path(folder, "cub"), pathlib.Path(folder, "peers.tsv")
        source = pathlib.Path(__file__).with_name("cub.cu")
        compiler = subprocess.Popen(["nvcc", "-O3", "-std=c++17", "-arch=native", "-o", program, source])
        figures = "".join(torch_figures())
        if compiler.wait() != 0:
            sys.exit(f"nvcc could not compile {source}")
        figures += subprocess.run([program], check=True, stdout=subprocess.PIPE, text=True).stdout
        if len(sys.argv) == 1:
            return print(figures, end="")
        peers.write_text(figures, encoding="utf-8")
        # This process still holds its CUDA context, which keeps the clocks up while the benchmark prepares a case.
        sys.exit(subprocess.run([*sys.argv[1:], "--peers", peers], check=False).returncode)


if __name__ == "__main__":
    main()
