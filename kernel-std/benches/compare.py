"""Times CUB, cuBLAS, cuFFT, cuDNN, Triton, PyTorch and two CUDA programs, and then runs the benchmark against those figures.

    python3 compare.py cargo bench -p kernel-std -- [FILTER...]

The arguments are the benchmark's command. With none, it prints the figures in the form that `--peers` reads.
It needs nvcc, and PyTorch, through which it calls cuBLAS and cuFFT. Timing is as in speed/harness.rs.
"""

import functools
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

SAMPLES, SAMPLE_MILLISECONDS, MAX_CALLS, WARM_UP_MILLISECONDS = 15, 2.0, 20, 100.0
NVCC = ["nvcc", "-O3", "-std=c++17", "-arch=native"]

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
    ("f16", 1, 8192, 8192, 8192, ""),
    ("f16", 1, 4096, 3072, 768, ""),
    ("f16", 1, 1024, 768, 3072, ""),
    ("f16", 1, 128, 8192, 8192, ""),
    ("f16", 64, 512, 512, 512, ""),
    ("bf16", 1, 4096, 4096, 4096, ""),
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
    once = min(replays(1, 2))
    calls = int(min(max(SAMPLE_MILLISECONDS / once, 1), MAX_CALLS))
    # Under load on its tensor cores a card soon lowers its clocks, so the peers warm up for as long as the benchmark does.
    warm_up = int(WARM_UP_MILLISECONDS / (calls * once))
    return statistics.median(list(replays(calls, warm_up + SAMPLES))[-SAMPLES:])


def torch_figures() -> Iterator[str]:
    import tensor_peers
    import torch

    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False

    def random_matrix(element: str, batches: int, rows: int, columns: int, by_columns: bool) -> Any:
        dtype = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}[element]
        shape = (batches, columns, rows) if by_columns else (batches, rows, columns)
        values = torch.empty(shape, dtype=dtype, device="cuda").uniform_(-1, 1).squeeze(0)
        return values.mT if by_columns else values

    for element, batches, m, n, k, transposed in PRODUCTS:
        matrix = functools.partial(random_matrix, element, batches)
        a, b, c = matrix(m, k, transposed == "A"), matrix(k, n, transposed == "B"), matrix(m, n, False)
        size = f"{batches} of {m}×{n}×{k}" if batches > 1 else f"{m}×{n}×{k}"
        order = f", {transposed}ᵀ" if transposed else ""
        yield f"cuBLAS {element} {size}{order}\t{milliseconds(torch, functools.partial(torch.matmul, a, b, out=c))}\n"
    yield from tensor_peers.figures(functools.partial(milliseconds, torch))


def algorithm_figures() -> Iterator[str]:
    """Short sorts, top-k and Fourier transforms. PyTorch's sort also gives the indices, and has no form that does not."""
    import torch

    keys = torch.randint(-(2**31), 2**31, (2**12,), dtype=torch.int32, device="cuda")
    scores = torch.rand(2**26, device="cuda")
    signal = torch.randn(4096, 4096, dtype=torch.complex64, device="cuda")
    real, picture = signal.real.contiguous(), signal[:1080, :1920].contiguous()
    calls: dict[str, Callable[[], object]] = {
        "PyTorch sort 2^12": keys.sort,
        "PyTorch top 40 of 50,000": lambda: scores[:50_000].topk(40),
        "PyTorch top 1,000 of 2^26": lambda: scores.topk(1000),
        "cuFFT 4096 rows of 4096": lambda: torch.fft.fft(signal),
        "cuFFT 4096 real rows of 4096": lambda: torch.fft.rfft(real),
        "cuFFT 4096×4096": lambda: torch.fft.fft2(signal),
        "cuFFT 1080×1920": lambda: torch.fft.fft2(picture),
    }
    for name, call in calls.items():
        yield f"{name}\t{milliseconds(torch, call)}\n"


def host_figures() -> Iterator[str]:
    """What a PyTorch program waits for, with its memory unpinned as ours is."""
    import torch

    def on_host(name: str, call: Callable[[], object]) -> str:
        def sample() -> float:
            start = time.perf_counter()
            call()
            torch.cuda.synchronize()
            return (time.perf_counter() - start) * 1e3

        return f"PyTorch {name}\t{statistics.median([sample() for _ in range(9)][2:])}\n"

    keys = torch.randint(-(2**31), 2**31, (2**26,), dtype=torch.int32)
    on_card, read, count = keys.cuda(), torch.zeros_like(keys), torch.zeros(1, dtype=torch.int32, device="cuda")
    yield on_host("launch and read", lambda: [count.add_(1).item() for _ in range(1000)])
    yield on_host("upload", keys.cuda)
    yield on_host("read", lambda: read.copy_(on_card))
    yield on_host("upload, sort and read", lambda: keys.cuda().sort().values.cpu())


def peer_figures() -> str:
    with tempfile.TemporaryDirectory() as folder:
        programs = [pathlib.Path(folder, name) for name in ["cub", "tracer"]]
        sources = [pathlib.Path(__file__).with_name(f"{program.name}.cu") for program in programs]
        compilers = [subprocess.Popen([*NVCC, "-o", program, source]) for program, source in zip(programs, sources)]
        figures = "".join(torch_figures()) + "".join(algorithm_figures())
        if any(compiler.wait() for compiler in compilers):
            sys.exit("nvcc could not compile the peers")
        figures += "".join(host_figures())
        return figures + "".join(subprocess.check_output([program], text=True) for program in programs)


def main() -> None:
    if len(sys.argv) == 1:
        return print(peer_figures(), end="")
    # The peers get a process of their own, since a CUDA context that stayed open would keep the card's clocks up.
    with tempfile.TemporaryDirectory() as folder:
        peers = pathlib.Path(folder, "peers.tsv")
        peers.write_bytes(subprocess.check_output([sys.executable, "-X", "utf8", __file__]))
        sys.exit(subprocess.run([*sys.argv[1:], "--peers", peers], check=False).returncode)


if __name__ == "__main__":
    main()
