//! The checks that every device makes of a launch, before its back end sees it.

use super::Launch;
use super::arguments::{Arguments, Refusal, ViewArgument};
use super::compiled::Decoded;
use super::image::check_images;
use crate::error::{Error, Result};
use crate::info::DeviceInfo;
use kernel_ir::{Extent, Memory, Space};

impl Launch<'_> {
    /// Checks what is true of the arguments on any device.
    #[inline]
    pub(crate) fn check_arguments(&self) -> Result<()> {
        let Decoded { kernel, buffers, .. } = self.compiled.decoded();
        let (name, Arguments { scalars, views, refusal, .. }) = (&kernel.name, &self.arguments);
        if (scalars.len(), views.len()) != (kernel.parameters.len(), *buffers) {
            return Err(Error::InvalidArgument(format!(
                "kernel `{name}` was compiled for {} scalars and {buffers} buffers, but was given {} and {}",
                kernel.parameters.len(),
                scalars.len(),
                views.len()
            )));
        }
        match refusal.as_deref() {
            None => Ok(()),
            Some(Refusal::TooWide(position, value)) => Err(Error::InvalidArgument(format!(
                "`{}` of kernel `{name}` is {value}, but a `usize` or `isize` argument must fit 32 bits",
                kernel.parameters[*position].name
            ))),
            Some(Refusal::View(position, problem)) => Err(Error::InvalidArgument(format!(
                "`{}` of kernel `{name}` {problem}",
                kernel.memories[*position].name
            ))),
        }
    }

    /// Checks the arguments for the device with this id, and gives the workgroup size.
    pub(crate) fn check(&self, device: u64, info: &DeviceInfo) -> Result<[u32; 3]> {
        self.check_arguments()?;
        let (kernel, Arguments { scalars, views, .. }) = (self.kernel(), &self.arguments);
        let name = &kernel.name;
        for (position, (view, memory)) in views.iter().zip(&kernel.memories).enumerate() {
            check_view(view, memory, name, device, info)?;
            // The borrow checker cannot see that an app wrapped one wgpu buffer twice.
            let collides =
                |other: &ViewArgument<'_>| (view.writable | other.writable) && view.span.overlaps(other.span);
            if let Some(other) = views[..position].iter().position(collides) {
                return Err(Error::InvalidArgument(format!(
                    "`{}` and `{}` of kernel `{name}` overlap in one wgpu buffer, and the kernel may write to it",
                    kernel.memories[other].name, memory.name
                )));
            }
        }
        check_images(&self.arguments.images, kernel, device)?;
        let size = kernel.workgroup_size.each_ref().map(|extent| evaluate(extent, scalars));
        if size.contains(&0) {
            return Err(Error::unsupported(name, kernel_ir::SpecializeError::WorkgroupSize));
        }
        info.check_workgroup(name, size)?;
        Ok(size)
    }
}

fn check_view(view: &ViewArgument<'_>, memory: &Memory, kernel: &str, device: u64, info: &DeviceInfo) -> Result<()> {
    let what = || format!("`{}` of kernel `{kernel}`", memory.name);
    let refuse = |problem: String| Err(Error::InvalidArgument(format!("{} {problem}", what())));
    let Space::Buffer { writable, single } = memory.space else { unreachable!("a kernel's buffers come first") };
    view.span.storage.check_owner(device, what)?;
    Error::check_limit(view.span.bytes, info.view_bytes(memory.unit), "max_storage_buffer_binding_size", || {
        format!("the size in bytes of {}", what())
    })?;
    if view.element_bytes != memory.element_bytes {
        refuse(format!("has elements of {} bytes, but the host's take {}", memory.element_bytes, view.element_bytes))
    } else if writable && !view.writable {
        refuse("may be written, so it needs a mutable view".to_owned())
    } else if single && view.len() != 1 {
        refuse(format!("is a reference to one value, so it takes a view of one element, not of {}", view.len()))
    } else {
        Ok(())
    }
}

/// Overflow wraps here, and `specialize` refuses it before anything runs.
fn evaluate(extent: &Extent, scalars: &[u64]) -> u32 {
    match extent {
        Extent::Fixed(size) => *size,
        Extent::Parameter(parameter) => scalars[parameter.index()] as u32,
        Extent::Binary(op, left, right) => {
            op.apply(evaluate(left, scalars).into(), evaluate(right, scalars).into()).bits as u32
        }
    }
}
