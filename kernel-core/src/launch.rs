//! A kernel with its arguments, and the checks that every device makes of them.

use crate::cache::Key;
use crate::image::{ImageArgument, check_images};
use crate::ledger::{Access, Use};
use crate::view::Span;
use crate::{Device, Error, Result, View, ViewMut};
use bytemuck::Pod;
use kernel_ir::abi::TextureTarget;
use kernel_ir::{Extent, Kernel, Memory, Space, Specialization};
use smallvec::SmallVec;
use std::any::Any;
use std::fmt;
use std::sync::OnceLock;

/// As many buffers as a launch can have without allocating.
pub(crate) type Few<T> = SmallVec<[T; 8]>;

/// A kernel as the macro embeds it. It lives in a `static`, and its address identifies it.
pub struct Compiled {
    ir: &'static [u8],
    debug_assertions: bool,
    /// A [`Decoded`]. Were it named, rustc would walk all the IR's types to check a user's `static`.
    decoded: OnceLock<Box<dyn Any + Send + Sync>>,
}

struct Decoded {
    kernel: Kernel,
    buffers: usize,
    /// The positions of the specialised parameters.
    specialized: Vec<usize>,
}

impl Compiled {
    /// Wraps the macro's output.
    ///
    /// # Safety
    /// `ir` must come from this version's compiler. It runs with wgpu's checks off, so it must make its own.
    pub const unsafe fn new(ir: &'static [u8], debug_assertions: bool) -> Self {
        Self { ir, debug_assertions, decoded: OnceLock::new() }
    }

    fn decoded(&self) -> &Decoded {
        let decoded = self.decoded.get_or_init(|| {
            let kernel = Kernel::from_bytes(self.ir).expect("the compiler and this crate are pinned to each other");
            let buffers = kernel.memories.iter().filter(|memory| matches!(memory.space, Space::Buffer { .. })).count();
            let specialized = (0..kernel.parameters.len()).filter(|&at| kernel.parameters[at].specialize).collect();
            Box::new(Decoded { kernel, buffers, specialized })
        });
        decoded.downcast_ref().expect("nothing else is stored")
    }

    /// The kernel, before specialisation.
    pub fn kernel(&self) -> &Kernel {
        &self.decoded().kernel
    }
}

/// A generic kernel that was compiled for these type arguments. Generic host code names it in a `where` clause.
///
/// The bound is on the kernel with all its arguments, and repeats those that are types.
///
/// ```
/// use kernel_core::prelude::*;
/// use kernel_core::Instance;
///
/// #[kernel(workgroup_size = 1, instances(<u32>, <f32>))]
/// fn swap_ends<T: Copy>(values: &mut [T]) {
///     values.swap(0, 1);
/// }
///
/// fn swapped<T: Pod>(device: &Device, pair: [T; 2]) -> kernel_core::Result<Vec<T>>
/// where
///     swap_ends<T>: Instance<T>,
/// {
///     let mut values = device.upload(&pair)?;
///     device.dispatch(Grid::workgroups(1), swap_ends::<T>(&mut values))?;
///     values.to_vec()
/// }
///
/// assert_eq!(swapped(&Device::new()?, [1u32, 2])?, [2, 1]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "the kernel `{Self}` was not compiled for these generic arguments",
    note = "list them in its `instances(..)`, or use `instantiate!`"
)]
pub trait Instance<A = (), B = (), C = (), D = (), E = (), F = ()> {
    #[doc(hidden)]
    fn compiled() -> &'static Compiled;
}

/// A kernel's arguments, taken apart into scalars and views.
#[derive(Default)]
pub struct Arguments<'a> {
    pub(crate) scalars: SmallVec<[u64; 16]>,
    pub(crate) views: Few<ViewArgument<'a>>,
    pub(crate) images: Vec<ImageArgument<'a>>,
    /// The position and the value of the first size that does not fit 32 bits.
    too_wide: Option<Box<(usize, i128)>>,
}

#[derive(Clone, Copy)]
pub(crate) struct ViewArgument<'a> {
    pub span: Span<'a>,
    pub element_bytes: u32,
    pub writable: bool,
}

impl ViewArgument<'_> {
    /// It fits once the launch is checked.
    pub fn len(&self) -> u32 {
        self.span.bytes as u32 / self.element_bytes
    }
}

impl<'a> Arguments<'a> {
    /// No arguments yet.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the bits of one scalar.
    #[inline]
    pub fn scalar(&mut self, bits: u64) {
        self.scalars.push(bits);
    }

    /// Adds zeros.
    pub fn skip(&mut self, scalars: usize) {
        self.scalars.resize(self.scalars.len() + scalars, 0);
    }

    /// Adds a view that the kernel only reads.
    #[inline]
    pub fn read<T: Pod>(&mut self, view: View<'a, T>) {
        self.views.push(ViewArgument { span: view.span, element_bytes: size_of::<T>() as u32, writable: false });
    }

    /// Adds a view that the kernel may write.
    #[inline]
    pub fn write<T: Pod>(&mut self, view: ViewMut<'a, T>) {
        self.views.push(ViewArgument { span: view.view.span, element_bytes: size_of::<T>() as u32, writable: true });
    }

    pub(crate) fn too_wide(&mut self, value: i128) {
        self.too_wide.get_or_insert(Box::new((self.scalars.len(), value)));
        self.scalar(0);
    }
}

/// A kernel with its arguments: what calling a `#[kernel]` function gives, and [`Device::dispatch`] takes.
///
/// It borrows the buffers until it is dispatched. See [`kernel`](macro@crate::kernel) for an example.
#[must_use = "a kernel does not run until its launch is given to `dispatch`"]
pub struct Launch<'a> {
    compiled: &'static Compiled,
    pub(crate) arguments: Arguments<'a>,
}

/// Pairs a kernel with its arguments.
#[inline]
pub fn launch<'a>(kernel: &'static Compiled, arguments: Arguments<'a>) -> Launch<'a> {
    Launch { compiled: kernel, arguments }
}

impl<'a> Launch<'a> {
    /// The kernel's name, with its generic arguments.
    pub fn name(&self) -> &'static str {
        &self.kernel().name
    }

    pub(crate) fn kernel(&self) -> &'static Kernel {
        self.compiled.kernel()
    }

    /// Checks what is true of the arguments on any device.
    #[inline]
    pub(crate) fn check_arguments(&self) -> Result<()> {
        let Decoded { kernel, buffers, .. } = self.compiled.decoded();
        let (name, Arguments { scalars, views, too_wide, .. }) = (&kernel.name, &self.arguments);
        if (scalars.len(), views.len()) != (kernel.parameters.len(), *buffers) {
            return Err(Error::InvalidArgument(format!(
                "kernel `{name}` was compiled for {} scalars and {buffers} buffers, but was given {} and {}",
                kernel.parameters.len(),
                scalars.len(),
                views.len()
            )));
        }
        if let Some(&(position, value)) = too_wide.as_deref() {
            return Err(Error::InvalidArgument(format!(
                "`{}` of kernel `{name}` is {value}, but `usize` and `isize` are 32 bits wide in a kernel",
                kernel.parameters[position].name
            )));
        }
        Ok(())
    }

    /// Checks the arguments, and gives the workgroup size.
    pub(crate) fn check(&self, device: &Device) -> Result<[u32; 3]> {
        self.check_arguments()?;
        let (kernel, Arguments { scalars, views, .. }) = (self.kernel(), &self.arguments);
        let name = &kernel.name;
        for (position, (view, memory)) in views.iter().zip(&kernel.memories).enumerate() {
            check_view(view, memory, name, device)?;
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
        device.info().check_workgroup(name, size)?;
        Ok(size)
    }

    /// What identifies the specialised kernel. A back end adds whatever else its code depends on.
    pub(crate) fn key(&self) -> Key {
        let mut key = Key::new();
        key.push(std::ptr::from_ref(self.compiled).addr() as u64);
        key.extend(self.specialized_values());
        key
    }

    fn specialized_values(&self) -> impl Iterator<Item = u64> {
        self.compiled.decoded().specialized.iter().map(|&position| self.arguments.scalars[position])
    }

    pub(crate) fn specialization(&self) -> Specialization {
        let values = self.specialized_values().collect();
        Specialization { values, debug_assertions: self.compiled.debug_assertions, ..Specialization::default() }
    }

    /// One view of each distinct buffer, and the position among those of each view's buffer.
    pub(crate) fn distinct_buffers(&self) -> (Few<Span<'a>>, Few<usize>) {
        let mut buffers = Few::<Span<'a>>::new();
        let positions = self.arguments.views.iter().map(|view| {
            buffers.iter().position(|seen| seen.storage().is(view.span.storage())).unwrap_or_else(|| {
                buffers.push(view.span);
                buffers.len() - 1
            })
        });
        let positions = positions.collect();
        (buffers, positions)
    }

    pub(crate) fn texture_targets(&self) -> Result<Vec<TextureTarget>> {
        self.arguments.images.iter().map(|image| image.target(self.kernel())).collect()
    }

    pub(crate) fn uses(&self) -> impl Iterator<Item = Use> {
        let used = |view: &ViewArgument<'_>| view.span.used(if view.writable { Access::Write } else { Access::Read });
        self.arguments.views.iter().map(used).chain(self.arguments.images.iter().map(ImageArgument::used))
    }
}

fn check_view(view: &ViewArgument<'_>, memory: &Memory, kernel: &str, device: &Device) -> Result<()> {
    let what = || format!("`{}` of kernel `{kernel}`", memory.name);
    let refuse = |problem: String| Err(Error::InvalidArgument(format!("{} {problem}", what())));
    let Space::Buffer { writable, single } = memory.space else { unreachable!("a kernel's buffers come first") };
    device.check_owns(view.span, what)?;
    Error::check_limit(view.span.bytes, device.info().binding_bytes(), "max_storage_buffer_binding_size", || {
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

impl fmt::Debug for Launch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launch").field("kernel", &self.name()).finish_non_exhaustive()
    }
}
