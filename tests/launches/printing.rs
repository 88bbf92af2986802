//! What kernels print reaches the host, in order and within bounds.

use crate::app::every_device;
use crate::child::{command, setting};
use crate::kernels::one;
use futures::executor::block_on;
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_workspace::devices;
use std::io::{BufRead, BufReader, stdin};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Stdio;
use std::sync::{Arc, Mutex, mpsc};

#[kernel(workgroup_size = 2)]
pub fn greet(round: u32) {
    println!("round {round}, invocation {}", global_id().x);
}

pub fn capture(device: &Device) -> Arc<Mutex<String>> {
    let output = Arc::new(Mutex::new(String::new()));
    let sink = output.clone();
    device.on_print(move |text| sink.lock().unwrap().push_str(text));
    output
}

#[test]
fn prints_arrive_launch_by_launch() -> Result<()> {
    for device in every_device() {
        let output = capture(&device);
        (0..3).try_for_each(|round| device.dispatch(Grid::covering(4), greet(round)))?;
        device.sync()?;
        let expected: String = (0..12).map(|at| format!("round {}, invocation {}\n", at / 4, at % 4)).collect();
        assert_eq!(*output.lock().unwrap(), expected, "{device}");
    }
    Ok(())
}

#[test]
fn a_flood_says_how_much_was_dropped_and_spares_the_next_launch() -> Result<()> {
    for device in devices() {
        let output = capture(&device);
        device.dispatch(Grid::covering(50_000), greet(0))?;
        device.dispatch(Grid::covering(2), greet(1))?;
        device.sync()?;
        let output = output.lock().unwrap();
        let kept = output.matches("round 0").count();
        let end =
            format!("{} more messages were dropped]\nround 1, invocation 0\nround 1, invocation 1\n", 50_000 - kept);
        assert!(kept > 10_000 && output.ends_with(&end), "{kept} on {device}");
    }
    Ok(())
}

#[test]
fn a_program_that_never_waits_still_gets_its_prints() -> Result<()> {
    for device in devices() {
        let output = capture(&device);
        device.dispatch(Grid::covering(2), greet(5))?;
        drop(device);
        assert_eq!(*output.lock().unwrap(), "round 5, invocation 0\nround 5, invocation 1\n");
    }
    Ok(())
}

#[kernel(workgroup_size = 4)]
fn complain(cells: &mut [u32]) {
    println!("about to write cell {}", local_index());
    cells[local_index()] = 7;
}

/// Launches a kernel that prints and then panics, on a device whose printing panics too.
fn assert_printing_hides_no_panic(device: &Device) -> Result<()> {
    let (mut cells, mut derived) = (device.zeros(3)?, device.zeros(3)?);
    let unwound = catch_unwind(AssertUnwindSafe(|| {
        device.all_or_nothing(|recorder| {
            recorder.dispatch(one(), complain(&mut cells))?;
            recorder.copy(&cells, &mut derived)
        })?;
        device.sync()
    }));
    assert!(unwound.is_err(), "the panic of printing reaches the caller on {device}");
    let error = device.sync().unwrap_err();
    assert_eq!((cells.to_vec(), derived.to_vec()), (Err(error.clone()), Err(error)), "{device}");
    device.sync()
}

#[test]
fn a_printer_that_panics_loses_no_poison_and_no_error() -> Result<()> {
    for device in every_device() {
        device.on_print(|_| panic!("the printer is broken"));
        assert_printing_hides_no_panic(&device)?;
    }
    Ok(())
}

#[test]
fn a_closed_pipe_loses_no_poison_and_no_error() -> Result<()> {
    const READY: &str = "close the pipe";
    if setting().is_some() {
        println!("{READY}");
        stdin().lines().next();
        devices().iter().try_for_each(assert_printing_hides_no_panic)?;
        // The test harness would fail to print its verdict.
        std::process::exit(42);
    }
    let mut command = command("printing::a_closed_pipe_loses_no_poison_and_no_error", "print");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert!(BufReader::new(child.stdout.take().unwrap()).lines().any(|line| line.unwrap().ends_with(READY)));
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(42), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

#[test]
fn a_read_that_is_queued_behind_a_panicking_printer_ends() -> Result<()> {
    for device in every_device() {
        let value = device.upload(&[5u32])?;
        device.on_print(|_| panic!("the printer is broken"));
        let dispatch = catch_unwind(AssertUnwindSafe(|| device.dispatch(one(), greet(0))));
        let read = value.to_vec_async();
        let sync = catch_unwind(AssertUnwindSafe(|| device.sync()));
        assert!(dispatch.is_err() != sync.is_err(), "one of them printed on {device}");
        assert_eq!(block_on(read)?, [5]);
    }
    Ok(())
}

#[test]
fn dropping_a_device_whose_printer_panics_does_not_panic() -> Result<()> {
    for device in devices() {
        let calls = Arc::new(Mutex::new(0));
        let counted = calls.clone();
        device.on_print(move |_| {
            *counted.lock().unwrap() += 1;
            panic!("the printer is broken");
        });
        // The device is dropped while this unwinds, with a second text to print.
        let unwound = catch_unwind(AssertUnwindSafe(move || {
            device.all_or_nothing(|recorder| (0..2).try_for_each(|round| recorder.dispatch(one(), greet(round))))?;
            device.sync()
        }));
        assert_eq!((unwound.is_err(), *calls.lock().unwrap()), (true, 2));
    }
    Ok(())
}

#[test]
fn a_printer_may_use_its_device() -> Result<()> {
    for device in devices() {
        let (value, (sender, received)) = (device.upload(&[5u32])?, mpsc::channel());
        device.on_print(move |text| {
            if text.starts_with("round 0") {
                value.device().dispatch(one(), greet(1)).unwrap();
            }
            sender.send((text[..7].to_owned(), value.to_vec())).unwrap();
        });
        device.dispatch(one(), greet(0))?;
        device.sync()?;
        let expected = ["round 0", "round 1"].map(|text| (text.to_owned(), Ok(vec![5])));
        assert_eq!(received.try_iter().collect::<Vec<_>>(), expected, "{device}");
        // The printer holds the device, which could otherwise never be dropped.
        device.on_print(|_| {});
    }
    Ok(())
}
