//! GPU debuggers show work under its kernel's name.

use crate::child::{run, setting};
use crate::kernels::{add, double, one};
use kernel_core::Result;
use kernel_workspace::adapters;
use std::sync::Mutex;

/// wgpu's trace of the calls that it hands to the driver, which stands in for a debugger.
struct Trace(Mutex<Vec<String>>);

static TRACE: Trace = Trace(Mutex::new(Vec::new()));

impl log::Log for Trace {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target().starts_with("wgpu_core")
    }

    fn log(&self, record: &log::Record<'_>) {
        if self.enabled(record.metadata()) {
            self.0.lock().unwrap().push(record.args().to_string());
        }
    }

    fn flush(&self) {}
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn dispatches_pipelines_and_bindings_bear_their_kernels_name() -> Result<()> {
    if setting().is_none() {
        run("labels::dispatches_pipelines_and_bindings_bear_their_kernels_name", "trace", &[("WGPU_DEBUG", "1")]);
        return Ok(());
    }
    log::set_logger(&TRACE).unwrap();
    log::set_max_level(log::LevelFilter::Trace);
    for adapter in adapters() {
        let device = adapter.open()?;
        let (mut from, mut to) = (device.zeros(1)?, device.zeros(1)?);
        device.dispatch(one(), add(1, &mut from))?;
        device.dispatch(one(), add(2, &mut from))?;
        device.dispatch(one(), double(&from, &mut to))?;
        assert_eq!(to.to_vec()?, [6]);
        // Objects show their labels in the trace when they are destroyed.
        drop((device, from, to));

        let trace = std::mem::take(&mut *TRACE.0.lock().unwrap());
        let (mut groups, mut dispatched_in) = (Vec::new(), Vec::new());
        for line in &trace {
            if let Some(label) = line.strip_prefix("Pass::push_debug_group ") {
                groups.push(label.trim_matches('"'));
            } else if line == "Pass::pop_debug_group" {
                groups.pop();
            } else if line.starts_with("ComputePass::dispatch") {
                dispatched_in.push(groups.clone());
            }
        }
        assert_eq!(dispatched_in, [["add"], ["add"], ["double"]], "{adapter}");
        for object in ["ShaderModule", "ComputePipeline", "BindGroup"] {
            let labelled = format!("{object} with 'double' label");
            assert!(trace.iter().any(|line| line.ends_with(&labelled)), "no {labelled} on {adapter}");
        }
    }
    Ok(())
}
