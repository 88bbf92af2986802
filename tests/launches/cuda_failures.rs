//! What a CUDA device gives when its driver is too old, its card is full or lost, or a kernel is too large for it.

use crate::bad_days::assert_lost;
use crate::child::{run, setting};
use crate::kernels::{add, one};
use futures::executor::block_on;
use kernel_core::prelude::*;
use kernel_core::{Error, Result};
use kernel_workspace::{cuda_gpus, devices};
use std::ffi::{CStr, c_char, c_void};
use std::path::Path;
use std::process::Command;
use std::ptr::null_mut;

/// Builds a stand-in for the driver, and gives its folder. Every function but those in `special` succeeds and does nothing.
fn stub_driver(name: &str, special: &str, has_all_functions: bool) -> String {
    let declarations = include_str!("../../kernel-core/src/backend/cuda/driver.rs");
    let symbols = declarations.split(" = cu").skip(1).filter_map(|rest| rest.split_once('('));
    let plain = symbols.filter(|(symbol, _)| has_all_functions && !special.contains(&format!("fn cu{symbol}(")));
    let plain: String = plain.map(|(symbol, _)| format!("fn cu{symbol}() -> u32 {{ 0 }}\n")).collect();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("stub.rs"), (plain + special).replace("fn cu", "#[no_mangle] pub extern \"C\" fn cu"))
        .unwrap();
    let mut rustc = Command::new("rustc");
    let built = rustc.args(["--crate-type=cdylib", "stub.rs", "-o", "libcuda.so.1"]).current_dir(&folder).status();
    assert!(built.unwrap().success());
    folder.to_str().unwrap().to_owned()
}

#[test]
#[cfg_attr(not(target_pointer_width = "64"), ignore = "CUDA needs 64 bits")]
fn an_old_or_broken_driver_is_no_adapter() {
    if let Some(expected) = setting() {
        let result = Device::cuda();
        assert!(matches!(&result, Err(Error::NoAdapter(why)) if why.contains(&expected)), "{result:?}");
        return;
    }
    let old = "fn cuDriverGetVersion(version: &mut i32) -> u32 { *version = 11080; 0 }";
    let mismatched = "fn cuInit() -> u32 { 803 } fn cuGetErrorString() -> u32 { 1 }";
    for (folder, expected) in [
        (stub_driver("ancient-driver", old, false), "too old"),
        (stub_driver("old-driver", old, true), "is for CUDA 11.8, and kernels need 12.0"),
        (stub_driver("mismatched-driver", mismatched, true), "CUDA error 803"),
    ] {
        run("cuda_failures::an_old_or_broken_driver_is_no_adapter", expected, &[("LD_LIBRARY_PATH", &folder)]);
    }
}

/// Does what another library's faulty kernel would: it traps on the device's stream, which ends CUDA for the process.
fn trap(device: &Device) {
    type Handle = *mut c_void;
    let text = c".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry stop() { trap; }\n";
    let (stream, [mut context, mut module, mut function]) = (device.cuda_stream().unwrap(), [null_mut(); 3]);
    // SAFETY: the driver is loaded, each type is that of `cuda.h`, and each pointer is to as much as its call stores.
    unsafe {
        let driver = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW);
        let symbol = |name: &CStr| std::ptr::NonNull::new(libc::dlsym(driver, name.as_ptr())).unwrap();
        macro_rules! call {
            ($name:literal, $($argument:expr => $ty:ty),*) => {
                let function = std::mem::transmute::<std::ptr::NonNull<c_void>, extern "C" fn($($ty),*) -> u32>(symbol($name));
                assert_eq!(function($($argument),*), 0, "{:?}", $name);
            };
        }
        call!(c"cuDevicePrimaryCtxRetain", &mut context => *mut Handle, device.info().cuda.unwrap().ordinal as i32 => i32);
        call!(c"cuCtxPushCurrent_v2", context => Handle);
        call!(c"cuModuleLoadData", &mut module => *mut Handle, text.as_ptr() => *const c_char);
        call!(c"cuModuleGetFunction", &mut function => *mut Handle, module => Handle, c"stop".as_ptr() => *const c_char);
        call!(
            c"cuLaunchKernel", function => Handle, 1 => u32, 1 => u32, 1 => u32, 1 => u32, 1 => u32, 1 => u32, 0 => u32,
            stream => Handle, null_mut() => Handle, null_mut() => Handle
        );
    }
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs an NVIDIA card")]
fn a_fault_of_the_card_loses_every_device_on_it() -> Result<()> {
    let Some(first_call) = setting() else {
        for first_call in ["read", "large read", "future"].into_iter().filter(|_| !cuda_gpus().is_empty()) {
            run("cuda_failures::a_fault_of_the_card_loses_every_device_on_it", first_call, &[]);
        }
        return Ok(());
    };
    let device = cuda_gpus().swap_remove(0);
    let (other, mut buffer) = (device.isolated()?, device.zeros(8 << 20)?);
    let (mut word, mut others) = (device.upload(&[1])?, other.upload(&[1])?);
    let graph = device.capture(|recorder| (0..4).try_for_each(|_| recorder.dispatch(one(), add(1, &mut buffer))))?;
    graph.replay()?;
    trap(&device);
    let (mut host, few) = (vec![7; buffer.len()], buffer.slice(..4));
    let result = match first_call.as_str() {
        "read" => few.read_into(&mut host[..4]),
        "large read" => buffer.read_into(&mut host),
        _ => block_on(few.to_vec_async()).map(drop),
    };
    assert!(matches!(result, Err(Error::DeviceLost(_))) && host[..4] == [7; 4], "{result:?}");
    assert_lost(&device, &mut word);
    assert_lost(&other, &mut others);
    assert!(matches!(graph.replay(), Err(Error::DeviceLost(_))));
    assert!(matches!(Device::cuda(), Err(Error::DeviceLost(_))));
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs an NVIDIA card")]
fn scratch_larger_than_the_card_is_refused_on_every_recorder() -> Result<()> {
    for device in cuda_gpus() {
        let mut bystander = device.upload(&[1])?;
        let mut work = |recorder: &kernel_core::Transaction<'_>| {
            recorder.dispatch(one(), add(1, &mut bystander))?;
            recorder.scratch::<u8>(1 << 40).map(drop)
        };
        let results = [device.all_or_nothing(&mut work), device.precompile(&mut work), device.capture(work).map(drop)];
        assert!(results.iter().all(|result| matches!(result, Err(Error::OutOfMemory { .. }))), "{results:?}");
        assert_eq!(bystander.to_vec()?, [1]);
    }
    Ok(())
}

#[test]
fn parameters_past_four_kib_work_or_are_refused_by_name() -> Result<()> {
    #[kernel(workgroup_size = 1, instances(<1000>, <1100>))]
    fn look_up<const N: usize>(table: [u32; N], at: usize, value: &mut u32) {
        *value = table[at];
    }
    fn table<const N: usize>() -> [u32; N] {
        std::array::from_fn(|at| 3 * at as u32)
    }
    for device in devices() {
        let mut value = device.zeros(1)?;
        device.dispatch(one(), look_up::<1000>(table(), 999, &mut value))?;
        assert_eq!(value.to_vec()?, [2997], "{device}");
        let result = device.dispatch(one(), look_up::<1100>(table(), 1099, &mut value));
        if device.info().cuda.is_some() {
            let error = result.unwrap_err();
            assert!(matches!(error, Error::Unsupported { .. }), "{error}");
            assert!(error.to_string().contains("look_up") && error.to_string().contains("CUDA allows 4096"), "{error}");
            assert_eq!(value.to_vec()?, [2997]);
        } else {
            assert_eq!(result.and_then(|()| value.to_vec())?, [3297], "{device}");
        }
    }
    Ok(())
}
