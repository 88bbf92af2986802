"""What kernels add to `cargo check`, with the macros unoptimised, as users build them.

    python3 kernel-std/benches/build_time.py [COUNT...]

Each kernel has 50 lines and calls a `#[device]` function of its own. The time is that of checking the one crate that
holds them, from nothing, less that of the same crate with no kernel.
"""
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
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


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def kernels(count):
    return "".join(KERNEL.replace("NUMBER", str(number)) for number in range(count))


def check(project, code):
    """The processor time of one check, in milliseconds."""
    (project / "src/lib.rs").write_text("pub use kernel_core::prelude::*;\n" + code)
    before = processor_seconds()
    subprocess.run(["cargo", "check", "--quiet"], cwd=project, check=True)
    return 1000 * (processor_seconds() - before)


def added_time(project, code, rounds):
    """The median of what the code adds. Checks with and without it take turns, so that noise slows both alike."""
    return statistics.median(check(project, code) - check(project, "") for _ in range(rounds))


def main():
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
        plain = re.sub(r"#\[.*\]", "", kernels(1))
        print(f"    1 as plain Rust adds {added_time(project, plain, 60):.0f} ms", flush=True)
        for count in [int(argument) for argument in sys.argv[1:]] or [1, 100, 1000]:
            added = added_time(project, kernels(count), rounds=max(3, min(60, 1000 // count)))
            print(f"{count:5} kernels add {added:6.0f} ms: {added / count:5.1f} ms each", flush=True)


main()
