"""The peers of speed/tensors.rs and speed/gpt2.rs: Triton, cuDNN, and PyTorch's fused kernels.

compare.py imports it. Run by itself, it prints the milliseconds to GPT-2's first token.
"""

import functools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
import triton
import triton.language as tl
from torch.nn import functional

Timer = Callable[[Callable[[], object]], float]
LAYERS, HEADS, WIDTH, CONTEXT, VOCABULARY = 12, 12, 768, 1024, 50257


def noise(*shape: int, dtype: Any = torch.half) -> Any:
    return torch.empty(shape, dtype=dtype, device="cuda").uniform_(-1, 1)


@triton.jit
def square_product(a: tl.tensor, b: tl.tensor, c: tl.tensor, side: tl.constexpr, m: tl.constexpr, n: tl.constexpr, k: tl.constexpr) -> None:
    # Eight blocks down, then across, which is the order that Triton's tutorial advises for the cache.
    in_band = 8 * side // n
    block = tl.program_id(0)
    rows = (block // in_band * 8 + block % 8) * m + tl.arange(0, m)
    columns = block % in_band // 8 * n + tl.arange(0, n)
    sums = tl.zeros((m, n), tl.float32)
    for first in range(0, side, k):
        inner = first + tl.arange(0, k)
        left = tl.load(a + rows[:, None] * side + inner[None, :])
        sums = tl.dot(left, tl.load(b + columns[None, :] * side + inner[:, None]), sums)
    tl.store(c + rows[:, None] * side + columns[None, :], sums.to(tl.float16))


def products(timed: Timer) -> Iterator[tuple[str, float]]:
    a, b, c = noise(3, 4096, 4096)
    times = []
    for m, n, stages, warps in [(128, 256, 3, 8), (128, 256, 4, 8), (128, 128, 4, 4)]:
        kernel = square_product[(4096 // m * 4096 // n,)]
        times.append(timed(functools.partial(kernel, a, b, c, 4096, m, n, 64, num_stages=stages, num_warps=warps)))
        assert (c - a @ b.T).abs().max() < 0.2
    yield "Triton f16 4096×4096×4096, Bᵀ", min(times)

    x, weight, bias, residual = noise(4096, 768), noise(3072, 768), noise(3072), noise(4096, 3072)
    yield "PyTorch linear, GELU and add", timed(lambda: functional.gelu(functional.linear(x, weight, bias)) + residual)
    left, right = torch.randint(-128, 128, (2, 4096, 4096), dtype=torch.int8, device="cuda")
    yield "cuBLAS i8 4096×4096×4096, Bᵀ", timed(lambda: torch._int_mm(left, right.T))


def layers(timed: Timer) -> Iterator[tuple[str, float]]:
    attend = functional.scaled_dot_product_attention
    for size in 64, 128:
        call = functools.partial(attend, *noise(3, 4, 16, 4096, size), is_causal=True, scale=1.0)
        yield f"PyTorch attention, causal 4×16×4096×{size}", timed(call)
    call = functools.partial(attend, noise(8, 32, 1, 128), *noise(2, 8, 8, 8192, 128), enable_gqa=True, scale=1.0)
    yield "PyTorch attention, one query of 8×32 on 8×8×8192×128", timed(call)

    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    for name, dtype in ("f16", torch.half), ("f32", torch.float):
        shapes = (64, 128, 56, 56), (128, 128, 3, 3)
        image, filters = (noise(*shape, dtype=dtype).to(memory_format=torch.channels_last) for shape in shapes)
        yield f"cuDNN {name} 3×3, 64×56×56×128 to 128", timed(functools.partial(functional.conv2d, image, filters, padding=1))

    rows, weight = noise(16384, 4096), noise(4096)
    yield "PyTorch softmax f16 16384×4096", timed(lambda: rows.softmax(-1))
    yield "PyTorch layer_norm f16 16384×4096", timed(lambda: functional.layer_norm(rows, [4096], weight, weight))


def words(name: str, count: int) -> Any:
    """The same numbers as `noise` in speed/gpt2.rs."""
    seed = functools.reduce(lambda seed, byte: (seed * 31 + byte) % 2**32, name.encode(), 0)
    word = (torch.arange(count) + seed) & 0xFFFFFFFF
    for _ in range(2):
        word = (word ^ word >> 16) * 0x045D9F3B & 0xFFFFFFFF
    return word >> 16


def weights(name: str, *shape: int) -> Any:
    centre = 1.0 if "ln_" in name and name.endswith("weight") else 0.0
    return (centre + (words(name, torch.Size(shape).numel()).float() - 32768) / 524288).half().view(shape).cuda()


class Gpt2:
    """GPT-2 small in f16, with a cache, and logits for the last position alone."""

    def __init__(self) -> None:
        def affine(name: str, *shape: int) -> tuple[Any, Any]:
            return weights(f"{name}.weight", *shape), weights(f"{name}.bias", shape[0])

        parts = {
            "ln_1": [WIDTH],
            "attn.c_attn": [3 * WIDTH, WIDTH],
            "attn.c_proj": [WIDTH, WIDTH],
            "ln_2": [WIDTH],
            "mlp.c_fc": [4 * WIDTH, WIDTH],
            "mlp.c_proj": [WIDTH, 4 * WIDTH],
        }
        self.layers = [[affine(f"h.{n}.{name}", *shape) for name, shape in parts.items()] for n in range(LAYERS)]
        self.of_tokens, self.of_positions = weights("wte.weight", VOCABULARY, WIDTH), weights("wpe.weight", CONTEXT, WIDTH)
        self.last_norm, self.tokens = affine("ln_f", WIDTH), (words("tokens", CONTEXT) % VOCABULARY).cuda()
        self.caches = torch.zeros(LAYERS, CONTEXT, 3 * WIDTH, dtype=torch.half).cuda()

    def advance(self, start: int, end: int) -> tuple[Any, Any]:
        x = self.of_tokens[self.tokens[start:end]] + self.of_positions[start:end]
        for (norm, into, out, mlp_norm, mlp_in, mlp_out), cache in zip(self.layers, self.caches):
            torch.addmm(into[1], functional.layer_norm(x, [WIDTH], *norm), into[0].T, out=cache[start:end])
            q, k, v = cache[:end].view(1, end, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
            mixed = functional.scaled_dot_product_attention(q[:, :, start:], k, v, is_causal=start == 0)
            x = x + functional.linear(mixed[0].transpose(0, 1).reshape(-1, WIDTH), *out)
            hidden = functional.linear(functional.layer_norm(x, [WIDTH], *mlp_norm), *mlp_in)
            x = x + functional.linear(functional.gelu(hidden, approximate="tanh"), *mlp_out)
        logits = functional.linear(functional.layer_norm(x[-1:], [WIDTH], *self.last_norm), self.of_tokens)[0]
        return logits, logits.argmax()


def gpt2(timed: Timer) -> Iterator[tuple[str, float]]:
    model = Gpt2()
    for case, start, end in ("a prompt of 1024", 0, CONTEXT), ("one token at 512", 512, 513):
        yield f"PyTorch GPT-2, {case}", timed(functools.partial(model.advance, start, end))
        for at, logit in enumerate(model.advance(start, end)[0][:16].tolist()):
            yield f"PyTorch GPT-2, {case}, logit {at}", logit
    cold = {**os.environ, "CUDA_CACHE_DISABLE": "1"}
    runs = [float(subprocess.check_output([sys.executable, __file__], env=cold)) for _ in range(3)]
    yield "PyTorch GPT-2, first token", statistics.median(runs)


def figures(timed: Timer) -> Iterator[str]:
    for group in products, layers, gpt2:
        yield from (f"{name}\t{figure}\n" for name, figure in group(timed))


def first_token() -> None:
    model = Gpt2()
    torch.cuda.synchronize()
    start = time.perf_counter()
    model.advance(0, CONTEXT)[1].item()
    print((time.perf_counter() - start) * 1e3)


if __name__ == "__main__":
    first_token()
