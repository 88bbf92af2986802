//! Random kernels leave the same bytes on a GPU as on the executor, whichever way their memories are typed.

use super::gpu::gpus;
use fastrand::Rng;
use kernel_ir::Kernel;
use kernel_ir::abi::{BufferTarget, Feature, GridMode, LaunchLayout, Target, ViewRange, ViewTarget, required_features};
use kernel_ir::random::{self, RaceFree, ViewShape, WORKGROUPS};
use kernel_naga::Dialect;

/// Puts the views, of these sizes and alignments, anywhere in buffers of random bytes.
fn lay_out(rng: &mut Rng, views: &[ViewShape]) -> (Vec<Vec<u8>>, Vec<ViewTarget>, Vec<ViewRange>) {
    let (mut sizes, mut targets, mut ranges) = (vec![0u32], Vec::new(), Vec::new());
    for &ViewShape { bytes, align } in views {
        if sizes[0] > 0 && rng.u8(..4) > 0 {
            sizes.push(0);
        }
        let (buffer, aligned) = (sizes.len() - 1, rng.bool());
        let offset_bytes = (sizes[buffer] + rng.u32(..20)).next_multiple_of(if aligned { 16 } else { align });
        sizes[buffer] = offset_bytes + bytes;
        targets.push(ViewTarget { buffer, aligned });
        ranges.push(ViewRange { offset_bytes, len: 0 });
    }
    let fill =
        |size: u32| (0..size.next_multiple_of(if rng.u8(..4) > 0 { 16 } else { 4 })).map(|_| rng.u8(..)).collect();
    (sizes.into_iter().map(fill).collect(), targets, ranges)
}

fn execute(kernel: &Kernel, buffers: &mut [Vec<u8>], target: &Target, ranges: &[ViewRange]) {
    let view = |((view, range), memory): ((&ViewTarget, &ViewRange), &kernel_ir::Memory)| kernel_cpu::View {
        buffer: view.buffer,
        byte_offset: range.offset_bytes as usize,
        len: (buffers[view.buffer].len() as u32 - range.offset_bytes) / memory.unit,
    };
    let views: Vec<_> = target.layout.views.iter().zip(ranges).zip(&kernel.memories).map(view).collect();
    let buffers = &mut buffers.iter_mut().map(|bytes| kernel_cpu::Bytes::Write(bytes)).collect::<Vec<_>>();
    let launch = kernel_cpu::Launch { scalars: &[], buffers, views: &views, workgroups: [WORKGROUPS, 1, 1] };
    let options = kernel_cpu::Options { find_races: false, ..Default::default() };
    assert_eq!(kernel_cpu::Program::new(kernel.clone(), None).run(launch, &options).fault, None);
}

/// `KERNEL_FUZZ=first..last` runs other seeds.
#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn random_programs_agree_with_the_executor() {
    for gpu in gpus() {
        for seed in random::seeds(6) {
            let RaceFree { kernel, views } = random::for_memory(seed, gpu.features().contains(&Feature::Int64Atomics));
            let mut rng = Rng::with_seed(!seed);
            let (mut expected, views, ranges) = lay_out(&mut rng, &views);
            let uniform_input = views[1].buffer > 0 && rng.u8(..6) == 0;
            let bound = |(buffer, bytes): (usize, &Vec<u8>)| BufferTarget {
                whole_vectors: bytes.len().is_multiple_of(16),
                uniform_bytes: (buffer == 0 && uniform_input).then_some(bytes.len() as u32),
            };
            let dialects = [Dialect::SpirV, Dialect::SpirV, Dialect::SpirV, Dialect::Hlsl, Dialect::Wgsl];
            let features = if rng.bool() { gpu.features() } else { required_features(&kernel) };
            let layout = LaunchLayout {
                resident_workgroups: None,
                grid: [GridMode::Whole, GridMode::Split, GridMode::Folded][rng.usize(..3)],
                buffers: expected.iter().enumerate().map(bound).collect(),
                views,
                textures: Vec::new(),
            };
            let dialect = dialects[rng.usize(..dialects.len())];
            let is_fxc = dialect == Dialect::Hlsl && rng.bool();
            let target =
                Target { features, ..if is_fxc { kernel_naga::fxc_target(layout) } else { dialect.target(layout) } };
            let mut found = expected.clone();
            execute(&kernel, &mut expected, &target, &ranges);
            assert!(!gpu.run(&kernel, (&target, dialect), &mut found, &ranges, WORKGROUPS), "seed {seed} panicked");
            assert!(found == expected, "{kernel}\nseed {seed} differs on {target:?}");
        }
    }
}
