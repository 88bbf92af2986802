"""What kernels add to `cargo check`, with the macros unoptimised, as users build them.

    python3 kernel-std/benches/build_time.py [ROUNDS]
    python3 kernel-std/benches/build_time.py shapes [ROUNDS]

Each kernel has 50 lines and calls a `#[device]` function of its own. The time is that of checking the one crate that
holds them, from nothing, less that of the same crate with no kernel. Each of the ROUNDS (5 by default) checks
1,000 kernels once and 100 ten times.

`shapes` checks large programs of several shapes, each at a tenth of its size and in full. It prints rustc's processor
time, its peak memory and the size of the crate's metadata, as medians of the rounds. A program that is refused is timed
until its first error.
"""
import json
import os
import re
import resource
import shutil
import signal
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


def function(number: int, inner: str, attribute: str = "") -> str:
    return f"""{attribute}
pub fn step{number}(x: u32) -> u32 {{
    let y = {inner}.wrapping_mul({2 * number + 3}) ^ (x >> 7);
    if y % 3 == 0 {{ y.rotate_left(5) }} else {{ y.wrapping_add({number}) }}
}}
"""


def caller(expression: str) -> str:
    return f"#[kernel(workgroup_size = 64)]\npub fn run(data: &mut [u32]) {{ let x = data[0]; data[1] = {expression}; }}\n"


def module_of_functions(count: int) -> str:
    functions = "".join(function(number, "x") for number in range(count))
    return f"#[device]\npub mod all {{{functions}}}\n" + caller("all::step0(x)")


def chained_modules(count: int, more: str = "") -> str:
    def module(number: int) -> str:
        inner = f"super::m{number - 1}::entry(x)" if number else "x"
        functions = "".join(function(i, f"step{i - 1}(x)" if i else "x") for i in range(4))
        return f"#[device]\npub mod m{number} {{{functions}{more}pub fn entry(x: u32) -> u32 {{ {inner} ^ step3(x) }}\n}}\n"

    return "".join(map(module, range(count))) + caller(f"m{count - 1}::entry(x)")


def chained_modules_with_impls(count: int) -> str:
    return chained_modules(count, "pub struct Cell(pub u32);\nimpl Cell { pub fn get(&self) -> u32 { self.0 } }\n")


def free_functions(count: int) -> str:
    return "".join(function(number, "x", "#[device]") for number in range(count)) + caller("step0(x)")


def enum_variants(count: int) -> str:
    variants = "".join(f"V{number}(u32),\n" for number in range(count))
    arms = "".join(f"Large::V{number}(y) => y ^ {number},\n" for number in range(count))
    return (
        f"#[device]\n#[derive(Clone, Copy)]\npub enum Large {{{variants}}}\n"
        f"#[kernel(workgroup_size = 64)]\npub fn run(large: Large, data: &mut [u32]) {{ data[0] = match large {{{arms}}}; }}\n"
    )


def doubling_aliases(count: int) -> str:
    aliases = "".join(f"pub type T{number + 1} = (T{number}, T{number});\n" for number in range(count))
    return f"#[device]\npub mod all {{\npub type T0 = u32;\n{aliases}}}\n" + caller(f"None::<all::T{count}>.map_or(x, |_| 0)")


SHAPES: list[tuple[Callable[[int], str], int]] = [
    (module_of_functions, 500),
    (chained_modules, 80),
    (chained_modules_with_impls, 80),
    (free_functions, 500),
    (enum_variants, 300),
    (doubling_aliases, 24),
]


def built_core() -> Path:
    """kernel-core's library. It is built for an example, to share the work with the tests' build."""
    build = "cargo build -q --no-default-features --features wgpu-31,glam --example pytorch --message-format=json"
    lines = subprocess.run(build.split(), cwd=CHECKOUT, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    files = (Path(name) for line in lines for name in json.loads(line).get("filenames", []))
    return next(file for file in files if file.match("libkernel_core-*.rlib"))


def costs(folder: Path, core: Path, code: str) -> tuple[float, float, float]:
    """Seconds, megabytes of memory and kilobytes of metadata, of which a crate that is refused has none."""
    source, metadata = folder / "shape.rs", folder / "libshape.rmeta"
    source.write_text("pub use kernel_core::prelude::*;\n" + code)
    metadata.unlink(missing_ok=True)
    options = ["--edition=2024", "--crate-type=lib", "--emit=metadata", "--error-format=short", "-Awarnings"]
    libraries = [f"-Ldependency={core.parent}", f"--extern=kernel_core={core}"]
    rustc = subprocess.Popen(["rustc", source.name, *options, *libraries], cwd=folder, stderr=subprocess.PIPE, text=True)
    if rustc.stderr and (error := rustc.stderr.readline()):
        os.kill(rustc.pid, signal.SIGKILL)
        print(error, end="", file=sys.stderr)
    _, status, usage = os.wait4(rustc.pid, 0)
    rustc.returncode = status
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, metadata.stat().st_size / 1024 if status == 0 else 0


def report_shapes(rounds: int) -> None:
    core = built_core()
    with tempfile.TemporaryDirectory() as folder:

        def medians(label: str, code: str) -> list[float]:
            row = [statistics.median(column) for column in zip(*(costs(Path(folder), core, code) for _ in range(rounds)))]
            print(f"{label:30} {row[0]:6.2f} s {row[1]:5.0f} MB {f'{row[2]:7.0f} kB' if row[2] else '   refused'}", flush=True)
            return row

        medians("one kernel", caller("x"))
        for write, size in SHAPES:
            small, large = (medians(f"{write.__name__} {count}", write(count)) for count in [size // 10, size])
            print(f"{'  ratios':30}", *(f"{b / a:6.1f}  " for a, b in zip(small, large) if a and b))


def main() -> None:
    if sys.argv[1:2] == ["shapes"]:
        return report_shapes(rounds=int(sys.argv[2]) if sys.argv[2:] else 5)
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
