//! Reads into the caller's memory, and the staging buffers that large transfers reuse.

use crate::app::{FULL, apps, apps_with, every_device};
use crate::kernels::{add, counting, one, poke};
use futures::executor::block_on;
use kernel_core::prelude::*;
use kernel_core::{Error, Result, wgpu};
use kernel_workspace::devices;

/// Bytes in which a piece that is moved, repeated or left over from another transfer shows.
fn noise(len: usize, seed: u64) -> Vec<u8> {
    let mut period = vec![0; 65_521];
    fastrand::Rng::with_seed(seed).fill(&mut period);
    let mut bytes = period.repeat(len.div_ceil(period.len()));
    bytes.truncate(len);
    bytes
}

#[test]
fn buffers_and_views_are_read_into_slices() -> Result<()> {
    for device in every_device() {
        let (mut buffer, mut host) = (device.upload(&counting(5))?, [9; 5]);
        device.dispatch(one(), add(10, &mut buffer))?;
        buffer.read_into(&mut host)?;
        assert_eq!(host, [10, 11, 12, 13, 14], "{device}");
        buffer.slice(3..).read_into(&mut host[..2])?;
        buffer.slice_mut(..1).read_into(&mut host[4..])?;
        buffer.slice(5..).read_into(&mut [])?;
        assert_eq!(host, [13, 14, 12, 13, 10], "{device}");

        let error = buffer.read_into(&mut host[1..]).unwrap_err();
        assert!(matches!(error, Error::ShapeMismatch { operation: "read_into", .. }), "{error}");
        assert_eq!(host, [13, 14, 12, 13, 10]);
    }
    Ok(())
}

#[test]
fn a_poisoned_buffer_leaves_the_slice_alone() -> Result<()> {
    for device in devices() {
        for len in [0, 4, 9 << 20] {
            let (mut buffer, mut host) = (device.zeros(len)?, vec![7; len]);
            device.dispatch(one(), poke(len, 1, &mut buffer))?;
            assert!(buffer.read_into(&mut host).unwrap_err().fault().is_some());
            assert!(host == vec![7; len], "{len} on {device}");
            device.sync()?;
            device.write(&mut buffer, &vec![3; len])?;
            buffer.read_into(&mut host)?;
            assert!(host == vec![3; len], "{len} on {device}");
        }
    }
    Ok(())
}

#[test]
fn transfers_of_more_chunks_than_are_kept_arrive_whole() -> Result<()> {
    let (first, second) = (noise((130 << 20) + 3, 1), noise(70 << 20, 2));
    for device in devices() {
        let (mut buffer, mut host) = (device.upload(&first)?, vec![0; first.len()]);
        let before = buffer.slice(1..40 << 20).to_vec_async();
        device.write(buffer.slice_mut(8..8 + second.len()), &second)?;
        buffer.slice(3..).read_into(&mut host[3..])?;
        let rest = 8 + second.len();
        assert!(host[3..8] == first[3..8] && host[8..rest] == second && host[rest..] == first[rest..], "{device}");
        assert!(block_on(before)? == first[1..40 << 20], "{device}");
    }
    Ok(())
}

#[test]
fn threads_share_staging_buffers_without_seeing_each_others_bytes() {
    for device in devices() {
        let transfer = |thread: u64| {
            let mut random = fastrand::Rng::with_seed(thread);
            for round in 0..20 {
                let bytes = noise(random.usize(1..=1 << (4 + round)), 100 * thread + round);
                let (buffer, start) = (device.upload(&bytes).unwrap(), random.usize(..bytes.len().min(8)));
                if round % 5 == 0 {
                    drop(buffer.to_vec_async());
                    device.release_scratch();
                }
                assert!(buffer.slice(start..).to_vec().unwrap() == bytes[start..], "{device}");
            }
        };
        std::thread::scope(|scope| (0..3).for_each(|thread| _ = scope.spawn(move || transfer(thread))));
    }
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn chunks_fit_a_device_with_small_buffers() -> Result<()> {
    const LIMIT: usize = 3 << 20;
    let bytes = noise(LIMIT, 3);
    for app in apps_with(wgpu::Limits { max_buffer_size: LIMIT as u64, ..Default::default() }) {
        assert!(app.device.upload(&bytes)?.slice(1..).to_vec()? == bytes[1..]);
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn a_refused_read_does_not_give_what_its_staging_buffer_held() -> Result<()> {
    for app in apps() {
        let (buffer, mut host) = (app.device.upload(&[1u32, 2])?, [0; 2]);
        assert_eq!(buffer.to_vec()?, [1, 2]);
        buffer.as_wgpu().unwrap().destroy();
        assert!(matches!(buffer.read_into(&mut host), Err(Error::Backend(_))));
        assert_eq!((host, app.device.upload(&[3u32, 4])?.to_vec()?), ([0; 2], vec![3, 4]));
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn staging_memory_is_kept_within_its_bound_until_it_is_released() -> Result<()> {
    let bytes = noise(128 << 20, 4);
    // Only Vulkan and DirectX say what they have allocated.
    for app in apps().into_iter().filter(|app| app.gpu.generate_allocator_report().is_some()) {
        let large_buffers = |label: &str| {
            app.wait();
            let allocations = app.gpu.generate_allocator_report().unwrap().allocations.into_iter();
            allocations.filter(|it| it.name == label && it.size >= 1 << 20).map(|it| it.size >> 20).sum::<u64>()
        };
        let kept = || ["kernel-core upload", "kernel-core download"].map(large_buffers);
        let (mut buffer, mut host) = (app.device.zeros(bytes.len())?, vec![0; bytes.len()]);
        for len in [1, 2, 4, 8, 16, 128, 3, 128].map(|mebibytes| mebibytes << 20) {
            app.device.write(buffer.slice_mut(..len), &bytes[..len])?;
            buffer.slice(..len).read_into(&mut host[..len])?;
            assert!(kept().iter().all(|mebibytes| (1..=96).contains(mebibytes)), "{:?} after {len}", kept());
        }
        assert!(host == bytes);
        app.device.release_scratch();
        assert_eq!(kept(), [0, 0]);
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn an_apps_submit_never_comes_between_the_parts_of_a_read() -> Result<()> {
    const BYTES: usize = 100 << 20;
    for app in apps() {
        let (buffer, mut host) = (app.device.zeros::<u32>(BYTES / 4)?, vec![0; BYTES / 4]);
        let raw = buffer.as_wgpu().unwrap();
        let ends: Result<Vec<_>> = std::thread::scope(|scope| {
            let read = |_| buffer.read_into(&mut host).map(|()| [host[0], host[BYTES / 4 - 1]]);
            let reader = scope.spawn(|| (0..3).map(read).collect());
            for number in (1u32..).take_while(|_| !reader.is_finished()) {
                let (source, mut encoder) = (app.buffer(&[number], FULL), app.encoder());
                for offset in [0, BYTES as u64 - 4] {
                    encoder.copy_buffer_to_buffer(&source, 0, raw, offset, 4);
                }
                app.submit(encoder);
                app.wait();
            }
            reader.join().unwrap()
        });
        assert!(ends.as_ref().unwrap().iter().all(|[first, last]| first == last), "{ends:?}");
    }
    Ok(())
}
