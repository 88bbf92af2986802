"""Estimates pi on every card: PyTorch draws points, our kernel counts them, and NCCL adds up the counts.

cargo build --release --example pytorch && torchrun --nproc-per-node gpu examples/pytorch/main.py [LIBRARY]
"""

import ctypes
import os
import sys
from pathlib import Path

import torch

POINTS = 1 << 24
LIBRARY = Path(__file__).parents[2] / "target/release/examples/libpytorch.so"


def load(path: str) -> ctypes.CDLL:
    """Loads the library that lib.rs builds, and declares its functions."""
    kernels = ctypes.CDLL(path)
    pointer, size, address = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_uint64
    kernels.open_device.argtypes = [size, pointer]
    kernels.open_device.restype = pointer
    kernels.queue_count.argtypes = [pointer, address, size, address]
    kernels.queue_count.restype = ctypes.c_bool
    kernels.close_device.argtypes = [pointer]
    kernels.close_device.restype = ctypes.c_bool
    return kernels


def main() -> None:
    """Runs one rank."""
    kernels = load(sys.argv[1] if len(sys.argv) > 1 else str(LIBRARY))
    card = int(os.environ["LOCAL_RANK"])
    torch.cuda.set_device(card)
    torch.distributed.init_process_group("nccl")
    torch.manual_seed(torch.distributed.get_rank())
    device = kernels.open_device(card, torch.cuda.current_stream().cuda_stream)
    if not device:
        sys.exit("the device could not be opened")

    # These steps share one stream, so none of them waits for the one before.
    points = torch.rand(POINTS, 2, device="cuda")
    hits = torch.zeros(1, dtype=torch.int32, device="cuda")
    if not kernels.queue_count(device, points.data_ptr(), POINTS, hits.data_ptr()):
        sys.exit("the kernel could not be queued")
    squares = points * points
    expected = (squares[:, 0] + squares[:, 1] < 1).sum().reshape(1)
    totals = torch.cat([hits.long(), expected])
    torch.distributed.all_reduce(totals)

    if not kernels.close_device(device):
        sys.exit("the kernel panicked")
    ours, theirs = totals.tolist()
    if ours != theirs:
        sys.exit(f"our kernel counted {ours}, but PyTorch {theirs}")
    cards = torch.distributed.get_world_size()
    if torch.distributed.get_rank() == 0:
        print(f"pi is about {4 * ours / (POINTS * cards):.4f}, from {cards} card(s)")
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
