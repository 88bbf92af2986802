//! Whatever a device cannot do is a typed `Err` that names the cause, and harms nothing else.

use crate::app::{apps, limited};
use crate::kernels::{add, double, one};
use futures::executor::block_on;
use kernel_core::prelude::*;
use kernel_core::{CpuOptions, Error, Result, wgpu};
use kernel_workspace::{adapters, devices};

/// Checks that `attempt` fails, and that work queued on either side of it is unharmed.
#[track_caller]
fn refusal<T>(device: &Device, attempt: impl FnOnce() -> Result<T>) -> Error {
    let mut bystander = device.upload(&[1]).unwrap();
    device.dispatch(one(), add(1, &mut bystander)).unwrap();
    let error = attempt().err().expect("it should have been refused");
    device.dispatch(one(), add(1, &mut bystander)).unwrap();
    assert_eq!(bystander.to_vec().unwrap(), [3]);
    device.sync().unwrap();
    error
}

/// The limit's name, what was asked for and what is allowed.
#[track_caller]
fn limit<T>(device: &Device, attempt: impl FnOnce() -> Result<T>) -> (&'static str, u64, u64) {
    match refusal(device, attempt) {
        Error::Limit { limit, requested, allowed, .. } => (limit, requested, allowed),
        other => panic!("{other} on {device}"),
    }
}

#[test]
fn buffers_and_bindings_past_the_limits() -> Result<()> {
    let limits =
        wgpu::Limits { max_buffer_size: 2 << 20, max_storage_buffer_binding_size: 3 << 19, ..Default::default() };
    for device in limited(limits) {
        let too_large = |bytes| ("max_buffer_size", bytes, 2 << 20);
        assert_eq!(limit(&device, || device.upload(&vec![0u8; (2 << 20) + 1])), too_large((2 << 20) + 1));
        assert_eq!(limit(&device, || device.zeros::<u32>(usize::MAX / 4 + 2)), too_large(u64::MAX));
        assert_eq!(limit(&device, || device.scratch::<[u32; 4]>(usize::MAX)), too_large(u64::MAX));
        assert!(matches!(refusal(&device, || device.zeros::<()>(1)), Error::InvalidArgument(_)));
        let mut largest = device.scratch::<u32>(1 << 19)?;
        let binding = limit(&device, || device.dispatch(one(), add(1, &mut largest)));
        assert_eq!(binding, ("max_storage_buffer_binding_size", 2 << 20, 3 << 19));
        let message = device.zeros::<u32>(usize::MAX).unwrap_err().to_string();
        let ending = "is too large for 64 bits, past this device's limit of 2097152 (max_buffer_size); split the data";
        assert!(message.contains(ending), "{message}");
    }
    Ok(())
}

#[test]
fn grids_past_the_limits() -> Result<()> {
    for device in devices() {
        let mut values = device.zeros(1)?;
        let mut sizes = |grid| {
            let (_, requested, allowed) = limit(&device, || device.dispatch(grid, add(1, &mut values)));
            (requested, allowed)
        };
        assert_eq!(sizes(Grid::covering((1 << 32) + 1)), ((1 << 32) + 64, 1 << 32));
        assert_eq!(sizes(Grid::workgroups(usize::MAX)), (u64::MAX, 1 << 32));
        assert_eq!(sizes(Grid::covering(usize::MAX)), (u64::MAX, 1 << 32));
        assert_eq!(sizes(Grid::workgroups([1, 1 << 32, 1 << 32])), (u64::MAX, 1 << 31));
    }
    Ok(())
}

#[test]
fn kernels_past_the_limits() -> Result<()> {
    #[kernel(workgroup_size = [x, 1, z])]
    fn sized(#[specialize] x: usize, #[specialize] z: usize, out: &AtomicU32) {
        out.fetch_add((x * z) as u32, Relaxed);
    }
    #[kernel(workgroup_size = 2)]
    fn roomy(at: usize, out: &mut [u32]) {
        let tile = shared::<[u32; 5000]>();
        tile[at + local_index()] = 1;
        barrier();
        out[local_index()] = tile[at + 1 - local_index()];
    }
    #[kernel(workgroup_size = 1)]
    #[allow(clippy::too_many_arguments)]
    fn greedy(a: &[u32], b: &[u32], c: &[u32], d: &[u32], e: &[u32], f: &[u32], g: &[u32], out: &mut [u32]) {
        out[0] = a[0] + b[0] + c[0] + d[0] + e[0] + f[0] + g[0];
    }
    for device in limited(wgpu::Limits::default()) {
        let [a, b, c, d, e, f, g, mut out] = [1, 2, 3, 4, 5, 6, 7, 0].map(|value| device.upload(&[value]).unwrap());
        let mut size = |x, z| limit(&device, || device.dispatch(one(), sized(x, z, &mut out)));
        assert_eq!(size(257, 1), ("max_compute_invocations_per_workgroup", 257, 256));
        assert_eq!(size(1 << 16, 1 << 16), ("max_compute_invocations_per_workgroup", 1 << 32, 256));
        assert_eq!(size(1, 65), ("max_compute_workgroup_size_z", 65, 64));
        let (name, requested, allowed) = limit(&device, || device.dispatch(one(), roomy(0, &mut out)));
        assert_eq!((name, requested >= 20_000, allowed), ("max_compute_workgroup_storage_size", true, 16_384));
        let buffers = limit(&device, || device.dispatch(one(), greedy(&a, &b, &c, &d, &e, &f, &g, &mut out)));
        assert_eq!(buffers, ("max_storage_buffers_per_shader_stage", 9, 8));
        device.dispatch(one(), greedy(&a, &b, &c, &d, &e, &f, &f, &mut out))?;
        assert_eq!(out.to_vec()?, [27], "a buffer counts once on {device}");
    }
    Ok(())
}

#[test]
fn a_missing_feature_is_named_with_its_kernel() -> Result<()> {
    #[kernel(workgroup_size = 1)]
    fn precise(#[specialize] wide: bool, values: &mut [u32]) {
        values[0] = if wide { (values[0] as f64).sqrt() as u32 } else { 9 };
    }
    #[kernel(workgroup_size = 1)]
    fn long(values: &mut [u64]) {
        values[0] *= 3;
    }
    for device in limited(wgpu::Limits::default()) {
        let mut values = device.zeros(2)?;
        let float = refusal(&device, || device.dispatch(one(), precise(true, &mut values)));
        let integer = refusal(&device, || device.dispatch(one(), long(values.slice_mut(..).cast()?)));
        for (error, kernel, feature) in [(float, "`precise`", "SHADER_F64"), (integer, "`long`", "SHADER_INT64")] {
            assert!(matches!(error, Error::MissingFeature { .. }), "{error}");
            assert!(error.to_string().contains(kernel) && error.to_string().contains(feature), "{error}");
        }
        device.dispatch(one(), precise(false, &mut values))?;
        assert_eq!(values.to_vec()?, [9, 0], "a branch that is specialised away needs nothing on {device}");
    }
    Ok(())
}

#[test]
fn a_buffer_of_another_device() -> Result<()> {
    for device in devices() {
        for other in devices() {
            let (mut ours, mut theirs) = (device.zeros(1)?, other.upload(&[6])?);
            let errors = [
                refusal(&device, || device.dispatch(one(), double(&theirs, &mut ours))),
                refusal(&device, || device.dispatch_indirect(IndirectGrid::covering(&theirs), add(1, &mut ours))),
                refusal(&device, || device.copy(&theirs, &mut ours)),
                refusal(&device, || device.copy(&ours, &mut theirs)),
                refusal(&device, || device.write(&mut theirs, &[1])),
                refusal(&device, || device.fill(&mut theirs, 0)),
            ];
            assert!(errors.iter().all(|error| matches!(error, Error::ForeignBuffer { .. })), "{errors:?}");
            assert!(errors[0].to_string().starts_with("`from` of kernel `double`"));
            assert_eq!(theirs.to_vec()?, [6]);
        }
    }
    Ok(())
}

#[test]
fn the_executor_runs_out_of_memory() -> Result<()> {
    let device = Device::cpu_with(
        CpuOptions::default().limits(wgpu::Limits { max_buffer_size: u64::MAX, ..Default::default() }),
    )?;
    assert!(matches!(refusal(&device, || device.zeros::<u8>(1 << 60)), Error::OutOfMemory { .. }));
    Ok(())
}

pub fn assert_lost(device: &Device, buffer: &mut Buffer<u32>) {
    let results = [
        buffer.to_vec().map(drop),
        buffer.slice(..1).read_into(&mut [0]),
        device.capture(|_| Ok(())).map(drop),
        device.precompile(|_| Ok(())),
        device.sync(),
        device.check(),
        device.flush(),
        block_on(device.sync_async()),
        block_on(buffer.to_vec_async()).map(drop),
        device.dispatch(one(), add(1, &mut *buffer)),
        device.dispatch(Grid::workgroups(0), add(1, &mut *buffer)),
        device.write(&mut *buffer, &[1]),
        device.fill(buffer.slice_mut(..0), 0),
        device.zeros::<u32>(1).map(drop),
        device.scratch::<u32>(1).map(drop),
        device.image(wgpu::TextureFormat::R32Float, [1, 1], 1).map(drop),
        device.isolated().map(drop),
    ];
    assert!(results.iter().all(|result| matches!(result, Err(Error::DeviceLost(_)))), "{results:#?}");
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_lost_device_fails_every_later_call() -> Result<()> {
    for queued in [false, true] {
        let ours = adapters().iter().map(|adapter| adapter.open().unwrap());
        for device in ours.chain(apps().into_iter().map(|app| app.device)) {
            let mut buffer = device.upload(&[1])?;
            device.dispatch(one(), add(1, &mut buffer))?;
            if !queued {
                device.sync()?;
            }
            device.as_wgpu().unwrap().0.destroy();
            assert_lost(&device, &mut buffer);
        }
    }
    Ok(())
}

#[test]
fn a_buffer_may_be_dropped_with_work_in_flight() -> Result<()> {
    for device in devices() {
        let mut out = device.zeros(100)?;
        for at in 0..100 {
            let mut passing = device.upload(&[at as u32])?;
            device.dispatch(one(), add(1, &mut passing))?;
            device.dispatch(one(), double(&passing, out.slice_mut(at..=at)))?;
            if at % 7 == 0 {
                device.flush()?;
            }
        }
        drop(device);
        assert_eq!(out.to_vec()?, (1..=100).map(|value| 2 * value).collect::<Vec<u32>>());
    }
    Ok(())
}
