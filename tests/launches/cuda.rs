//! What only a CUDA device has: other libraries' streams and memory, pinned transfers, and forks.
//!
//! The rest of the suite runs on CUDA too. With no card, the first test checks what a user then gets.

use crate::child::{run, setting};
use crate::kernels::{add, counting, double, one};
use crate::panics::poisoned;
use futures::executor::block_on;
use kernel_core::prelude::*;
use kernel_core::{Adapter, DeviceKind, Error, Result};
use kernel_workspace::{cuda_gpus, wgpu_gpus};

fn ordinal(device: &Device) -> usize {
    device.info().cuda.unwrap().ordinal
}

#[test]
fn there_is_a_cuda_device_exactly_where_a_card_is_listed() -> Result<()> {
    let is_narrowed =
        ["WGPU_BACKEND", "WGPU_ADAPTER_NAME", "WGPU_POWER_PREF"].iter().any(|it| std::env::var_os(it).is_some());
    let listed = Adapter::all()?.into_iter().find(|adapter| adapter.as_wgpu().is_none());
    match Device::cuda() {
        Ok(device) => {
            assert_eq!(listed.map(|card| card.to_string()), (!is_narrowed).then(|| device.to_string()));
            assert!(device.to_string().contains("CUDA") && device.as_wgpu().is_none());
            assert!(device.info().kind != DeviceKind::Executor && device.info().compute_units.is_some());
        }
        Err(error) => assert!(matches!(error, Error::NoAdapter(_)) && listed.is_none(), "{error}"),
    }
    for device in wgpu_gpus().into_iter().chain([Device::cpu()]) {
        assert!(device.cuda_stream().is_none() && device.info().cuda.is_none());
        assert!(matches!(device.zeros::<u32>(1)?.cuda_address(), Err(Error::InvalidArgument(_))));
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs an NVIDIA card")]
fn a_device_on_anothers_stream_works_on_its_memory_in_order() -> Result<()> {
    for theirs in cuda_gpus() {
        let mut values = theirs.upload(&counting(1001))?;
        // SAFETY: `theirs` outlives `ours`, and only one of the two buffers is used at a time, on one stream.
        let (ours, mut wrapped) = unsafe {
            let ours = Device::from_cuda_stream(ordinal(&theirs), theirs.cuda_stream().unwrap())?;
            let wrapped = ours.wrap_cuda::<u32>(values.cuda_address()?, 999)?;
            (ours, wrapped)
        };
        for _ in 0..100 {
            theirs.dispatch(Grid::covering(1001), add(1, &mut values))?;
            ours.dispatch(Grid::covering(1001), add(1000, &mut wrapped))?;
        }
        let expected: Vec<u32> = (0..1001).map(|at| at + 100 + if at < 999 { 100_000 } else { 0 }).collect();
        assert_eq!(values.to_vec()?, expected);
        drop((wrapped, ours));
        assert_eq!(values.to_vec()?, expected, "dropping a wrapper frees nothing");
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs an NVIDIA card")]
fn what_cannot_be_shared_is_refused() -> Result<()> {
    for device in cuda_gpus() {
        let (buffer, on_host) = (device.zeros::<u32>(8)?, Box::new(0u128));
        let address = buffer.cuda_address()?;
        // SAFETY: each is refused before anything is used.
        let refusals = unsafe {
            [
                device.wrap_cuda::<u32>(address + 4, 1).map(drop),
                device.wrap_cuda::<u32>(std::ptr::from_ref(&*on_host).addr() as u64, 1).map(drop),
                device.wrap_cuda::<u32>(0, 1).map(drop),
                Device::from_cuda_stream(ordinal(&device), std::ptr::without_provenance_mut(2)).map(drop),
            ]
        };
        assert!(refusals.iter().all(|it| matches!(it, Err(Error::InvalidArgument(_)))), "{refusals:?}");
        // SAFETY: null is the default stream.
        assert!(matches!(unsafe { Device::from_cuda_stream(1000, std::ptr::null_mut()) }, Err(Error::NoAdapter(_))));
        assert!(poisoned(&device, 4)?.cuda_address().unwrap_err().fault().is_some());
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs an NVIDIA card")]
fn transfers_of_many_chunks_arrive_whole_and_in_order() -> Result<()> {
    let words = counting(10_000_019);
    for device in cuda_gpus() {
        let mut buffer = device.upload(&words)?;
        let before = buffer.to_vec_async();
        device.dispatch(Grid::covering(words.len()), add(1, &mut buffer))?;
        assert!(buffer.slice(..words.len() - 1).to_vec()? == words[1..]);
        assert!(block_on(before)? == words);
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs an NVIDIA card")]
fn a_buffer_larger_than_the_card_harms_no_other() -> Result<()> {
    for device in cuda_gpus() {
        let mut bystander = device.upload(&[1])?;
        device.dispatch(one(), add(1, &mut bystander))?;
        assert!(matches!(device.zeros::<u8>(1 << 40), Err(Error::OutOfMemory { .. })));
        assert_eq!(bystander.to_vec()?, [2]);
    }
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
#[cfg_attr(not(strict), ignore = "it needs an NVIDIA card")]
fn a_forked_child_gets_errors_and_spares_its_parent() -> Result<()> {
    if setting().is_none() {
        run("cuda::a_forked_child_gets_errors_and_spares_its_parent", "fork", &[]);
        return Ok(());
    }
    for device in cuda_gpus() {
        let (from, mut to) = (device.upload(&[4])?, device.zeros(1)?);
        device.dispatch(one(), double(&from, &mut to))?;
        let graph = device.capture(|recorder| (0..4).try_for_each(|_| recorder.dispatch(one(), add(1, &mut to))))?;
        block_on(device.sync_async())?;
        // SAFETY: this process runs one test, and its other threads are waiting.
        let child = unsafe { libc::fork() };
        if child == 0 {
            let refused = matches!(to.to_vec(), Err(Error::DeviceLost(why)) if why.contains("forked"))
                && matches!(graph.replay(), Err(Error::DeviceLost(_)))
                && matches!(Device::cuda(), Err(Error::NoAdapter(why)) if why.contains("forked"));
            drop((graph, from, to, device));
            // SAFETY: it only ends the child.
            unsafe { libc::_exit(i32::from(!refused)) };
        }
        let mut status = -1;
        // SAFETY: the call stores one `int`.
        assert_eq!((unsafe { libc::waitpid(child, &mut status, 0) }, status), (child, 0));
        assert_eq!(graph.replay().and_then(|()| to.to_vec())?, [12]);
    }
    Ok(())
}
