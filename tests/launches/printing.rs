//! What kernels print reaches the host, in order and within bounds.

use crate::app::every_device;
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_workspace::devices;
use std::sync::{Arc, Mutex};

#[kernel(workgroup_size = 2)]
fn greet(round: u32) {
    println!("round {round}, invocation {}", global_id().x);
}

fn capture(device: &Device) -> Arc<Mutex<String>> {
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
