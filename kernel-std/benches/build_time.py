"""What kernels add to `cargo check`, with the macros unoptimised, as users build them.

    python3 kernel-std/benches/build_time.py [ROUNDS]

Each kernel has 50 lines and calls a `#[device]` function of its own. The time is that of checking the one crate that
holds them, from nothing, less that of the same crate with no kernel. Each of the ROUNDS (5 by default) checks
1,000 kernels once and 100 ten times.
"""
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]

KERNEL = """
#[device]
fn limited_NUMBER(x: f32) -> f32 {
    x.max(0.0).min(NUMBER.0)
}

#[kernel(workgroup_size = 64)]
pub fn kernel_NUMBER(width: usize, weights: [f32; 5], input: &[f32], output: &mut [f32], count: &AtomicU32) {
    let tile = shared::<[f32; 68]>();
    let sums = shared::<[f32; 64]>();
    let (local, start) = (local_index(), workgroup_id().x * 64);
    for i in (local..tile.len()).step_by(64) {
        if start + i < input.len() {
            tile[i] = input[start + i];
        }
    }
    barrier();
    let mut total = 0.0;
    for (j, weight) in weights.iter().enumerate() {
        total += tile[local + j] * weight;
    }
    sums[local] = limited_NUMBER(total);
    barrier();
    let mut step = 32;
    while step > 0 {
        if local < step {
            sums[local] += sums[local + step];
        }
        barrier();
        step /= 2;
    }
    let mut value = total - sums[0] / 64.0;
    let class = match value as i32 {
        0 => 0,
        1..=9 => 1,
        x if x < 0 => 2,
        _ => 3,
    };
    if class == 3 {
        count.fetch_add(1, Relaxed);
    }
    if (start + local) / width % 2 == 1 {
        value = -value;
    }
    if (start + local) % width == 0 {
        value = value.abs().sqrt();
    }
    if let Some(cell) = output.get_mut(start + local) {
        *cell = value;
    }
}
"""


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def kernels(count: int) -> str:
    return "".join(KERNEL.replace("NUMBER", str(number)) for number in range(count))


def check(project: Path, code: str) -> float:
    """The processor time of one check, in milliseconds."""
    (project / "src/lib.rs").write_text("pub use kernel_core::prelude::*;\n" + code)
    before = processor_seconds()
    subprocess.run(["cargo", "check", "--quiet"], cwd=project, check=True)
    return 1000 * (processor_seconds() - before)


def plain_rust(count: int) -> str:
    return re.sub(r"#\[.*\]", "", kernels(count))


def timings(project: Path, code: str, count: int) -> list[tuple[float, float]]:
    """`count` checks, each as its whole time and what the code adds. An empty check follows each, to share its noise."""
    wholes_and_empties = [(check(project, code), check(project, "")) for _ in range(count)]
    return [(whole, whole - empty) for whole, empty in wholes_and_empties]


def one_round(project: Path, write: Callable[[int], str]) -> tuple[float, float, float, float]:
    """The small checks stand on both sides of the large one and last as long, so a busy spell weighs alike on each."""
    before, [large], after = (timings(project, write(size), count) for size, count in [(100, 5), (1000, 1), (100, 5)])
    small = [statistics.mean(column) for column in zip(*before, *after)]
    return small[1], large[1], large[1] / small[1], large[0] / small[0]


def report(project: Path, write: Callable[[int], str], rounds: int) -> None:
    print(f"{write.__name__}: one adds {statistics.median(added for _, added in timings(project, write(1), 100)):.1f} ms")
    labels = ["100 add (ms)", "1,000 add (ms)", "ratio of what they add", "ratio of the whole checks"]
    for label, values in zip(labels, zip(*(one_round(project, write) for _ in range(rounds)))):
        print(f"  {label}: median {statistics.median(values):.2f}, from {min(values):.2f} to {max(values):.2f}", flush=True)


def main() -> None:
    os.environ.setdefault("CARGO_TARGET_DIR", str(CHECKOUT / "target"))
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        (project / "src").mkdir()
        shutil.copy(CHECKOUT / "Cargo.lock", project)
        (project / "Cargo.toml").write_text(
            '[package]\nname = "kernels"\nedition = "2024"\n[profile.dev]\ndebug = false\nincremental = false\n'
            f"[dependencies]\nkernel-core = {{ path = '{CHECKOUT / 'kernel-core'}' }}\n"
        )
        check(project, "")  # It builds the dependencies.
        for write in [plain_rust, kernels]:
            report(project, write, rounds=int(sys.argv[1]) if sys.argv[1:] else 5)


main()
