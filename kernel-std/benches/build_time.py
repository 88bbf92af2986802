"""What kernels add to `cargo check`, with the macros unoptimised, as users build them.

    python3 kernel-std/benches/build_time.py [COUNT...]

Each kernel has 50 lines and calls a `#[device]` function of its own. The time is that of checking the one crate that
holds them, from nothing, less that of the same crate with no kernel.
"""
import os
import resource
import shutil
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


def check(project, count):
    """The processor time of one check, in milliseconds."""
    kernels = "".join(KERNEL.replace("NUMBER", str(number)) for number in range(count))
    (project / "src/lib.rs").write_text("pub use kernel_core::prelude::*;\n" + kernels)
    before = processor_seconds()
    subprocess.run(["cargo", "check", "--quiet"], cwd=project, check=True)
    return 1000 * (processor_seconds() - before)


def least_times(project, count):
    """Without the kernels and with them. The two take turns, so that other work on the machine slows both alike."""
    pairs = [(check(project, 0), check(project, count)) for _ in range(max(1, min(40, 300 // count)))]
    return [min(times) for times in zip(*pairs)]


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
        check(project, 0)  # It builds the dependencies.
        for count in [int(argument) for argument in sys.argv[1:]] or [1, 100, 1000]:
            empty, full = least_times(project, count)
            added = full - empty
            print(f"{count:5} kernels add {added:8.0f} ms to {empty:.0f}: {added / count:5.1f} ms each", flush=True)


main()
