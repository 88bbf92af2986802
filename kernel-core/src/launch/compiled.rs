//! A kernel as the macro leaves it in the program.

use kernel_ir::{Kernel, Space};
use std::any::Any;
use std::sync::OnceLock;

/// A kernel as the macro embeds it. It lives in a `static`, and its address identifies it.
pub struct Compiled {
    ir: &'static [u8],
    pub(super) debug_assertions: bool,
    /// The [`Decoded`] kernel. Were its type named, rustc would walk all the IR's types to check a user's `static`.
    decoded: OnceLock<Box<dyn Any + Send + Sync>>,
}

pub(super) struct Decoded {
    pub kernel: Kernel,
    /// How many views a launch must have.
    pub buffers: usize,
    /// The positions of the specialised parameters.
    pub specialized: Vec<usize>,
    pub has_tiles: bool,
    /// The same kernel with no tables to bind, if they are small enough.
    inlined: OnceLock<Option<Compiled>>,
}

impl Decoded {
    fn boxed(kernel: Kernel) -> Box<dyn Any + Send + Sync> {
        let buffers = kernel.memories.iter().filter(|memory| matches!(memory.space, Space::Buffer { .. })).count();
        let specialized = (0..kernel.parameters.len()).filter(|&at| kernel.parameters[at].specialize).collect();
        Box::new(Self {
            has_tiles: kernel.has_tiles(),
            buffers: buffers - kernel.tables.len(),
            kernel,
            specialized,
            inlined: OnceLock::new(),
        })
    }
}

impl Compiled {
    /// Wraps the macro's output.
    ///
    /// # Safety
    /// `ir` must come from this version's compiler. It runs with wgpu's checks off, so it must make its own.
    pub const unsafe fn new(ir: &'static [u8], debug_assertions: bool) -> Self {
        Self { ir, debug_assertions, decoded: OnceLock::new() }
    }

    pub(super) fn decoded(&self) -> &Decoded {
        let decoded = self.decoded.get_or_init(|| {
            Decoded::boxed(Kernel::from_bytes(self.ir).expect("the compiler and this crate are pinned to each other"))
        });
        decoded.downcast_ref().expect("nothing else is stored")
    }

    /// The same kernel, in which each invocation builds the tables for itself. `None` if they are too large for that.
    pub(super) fn with_inlined_tables(&self) -> Option<&Self> {
        let inline = || {
            let decoded = Decoded::boxed(kernel_ir::inline_tables(self.kernel().clone())?).into();
            Some(Self { ir: &[], debug_assertions: self.debug_assertions, decoded })
        };
        self.decoded().inlined.get_or_init(inline).as_ref()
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
