//! Random race-free kernels whose invocations cooperate leave the same bytes on each GPU as on the executor, and
//! the same once they are legalised.
//!
//! They use shared memory, barriers, atomics, subgroup operations and the device's own cooperative matrices, and go
//! through the whole of `dispatch`. `KERNEL_FUZZ=first..last` runs other seeds.

use kernel_core::__private::{Arguments, Compiled, launch};
use kernel_core::wgpu::Features;
use kernel_core::{CpuOptions, Device, Grid, Result};
use kernel_ir::Space;
use kernel_ir::random::{self, RaceFree};

/// Returns the words that each buffer holds afterwards.
fn run(device: &Device, compiled: &'static Compiled, contents: &[Vec<u32>]) -> Result<Vec<Vec<u32>>> {
    let mut buffers = contents.iter().map(|words| device.upload(words)).collect::<Result<Vec<_>>>()?;
    let mut arguments = Arguments::new();
    for (buffer, memory) in buffers.iter_mut().zip(&compiled.kernel().memories) {
        match memory.space {
            Space::Buffer { writable: true, .. } => arguments.write::<u32>(buffer.into()),
            _ => arguments.read::<u32>((&*buffer).into()),
        }
    }
    device.dispatch(Grid::workgroups(random::WORKGROUPS as usize), launch(compiled, arguments))?;
    buffers.iter().map(|buffer| buffer.to_vec()).collect()
}

/// Runs one kernel on a device and on the executor, which also confirms that it has no race. `Err` says how they differ.
fn compare(device: &Device, seed: u64, RaceFree { kernel, views }: &RaceFree) -> Result<(), String> {
    // SAFETY: the generator's kernels are valid IR of this version, end, and stay inside views of the stated sizes.
    let compiled = Box::leak(Box::new(unsafe { Compiled::new(kernel.to_bytes().leak(), false) }));
    let mut rng = fastrand::Rng::with_seed(!seed);
    let contents: Vec<Vec<_>> = views.iter().map(|view| (0..view.bytes / 4).map(|_| rng.u32(..)).collect()).collect();
    let found = run(device, compiled, &contents).map_err(|error| format!("the device failed: {error}"))?;
    let options = CpuOptions::default().subgroup_size(Some(found[found.len() - 1][0] as usize));
    let expected = Device::cpu_with(options).and_then(|executor| run(&executor, compiled, &contents));
    let expected = expected.map_err(|error| format!("the executor failed: {error}"))?;

    let describe = |((found, expected), memory): ((&Vec<u32>, &Vec<u32>), &kernel_ir::Memory)| {
        let wrong: Vec<_> = (0..found.len()).filter(|&word| found[word] != expected[word]).collect();
        let (&first, name, count) = (wrong.first()?, &memory.name, wrong.len());
        Some(format!(
            "{count} words of `{name}` differ: word {first} is {:#x}, not {:#x}",
            found[first], expected[first]
        ))
    };
    let differences: Vec<_> = found.iter().zip(&expected).zip(&kernel.memories).filter_map(describe).collect();
    if differences.is_empty() { Ok(()) } else { Err(differences.join("; ")) }
}

#[test]
fn random_collectives_agree_with_the_executor() {
    for device in
        kernel_workspace::gpus_with(Features::SUBGROUP).into_iter().chain([kernel_workspace::legal_executor()])
    {
        let info = device.info();
        let (min_size, max_size) = info.subgroup_sizes.expect("the device has subgroups");
        let mut failures = Vec::new();
        for seed in random::seeds(8) {
            let mut generated = random::for_collectives(seed, (min_size as u32, max_size as u32), &info.matrix_shapes);
            kernel_ir::simplify(&mut generated.kernel);
            if let Err(difference) = compare(&device, seed, &generated) {
                eprintln!("seed {seed}: {difference}");
                failures.push((seed, generated.kernel));
            }
        }
        if let Some((seed, kernel)) = failures.iter().min_by_key(|(_, kernel)| kernel.statements) {
            panic!(
                "{kernel}\n{} seeds fail on {}; the smallest kernel, above, is seed {seed}",
                failures.len(),
                info.name
            );
        }
    }
}
