//! The macros, with their documentation.

/// Compiles a function to a GPU kernel, and replaces it with one that makes a [`Launch`](crate::Launch).
///
/// ```
/// use kernel_core::prelude::*;
///
/// #[kernel(workgroup_size = 64)]
/// fn scale(factor: f32, values: &mut [f32]) {
///     if let Some(value) = values.get_mut(global_id().x) {
///         *value *= factor;
///     }
/// }
///
/// let device = Device::new()?;
/// let mut values = device.upload(&[1.0f32, 2.0, 3.0])?;
/// device.dispatch(Grid::covering(values.len()), scale(2.0, &mut values))?;
/// assert_eq!(values.to_vec()?, [2.0, 4.0, 6.0]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
///
/// `workgroup_size` is `X`, `[X, Y]` or `[X, Y, Z]`: arithmetic on constants and `#[specialize]` parameters.
///
/// Floats give the host's bits. Adding `fast_math` to the attribute trades that for speed: the kernel then uses the
/// device's own approximations, and the driver may fuse and regroup, and assume there is no NaN, infinity or signed zero.
///
/// | The kernel takes | The caller passes |
/// |---|---|
/// | `&[T]` | `&Buffer<T>` or a view |
/// | `&mut [T]` | `&mut Buffer<T>` or a mutable view |
/// | `&[AtomicU32]` | `&mut Buffer<u32>` or a mutable view |
/// | `&T`, `&mut T` | a buffer or a view of exactly one `T` |
/// | `T` | the value |
/// | `Texture2d<T>`, `StorageTexture2d<T>` | `&Image` |
/// | `Texture3d<T>`, `StorageTexture3d<T>` | `&Image<3>` |
/// | `#[specialize] name: T` | the value, which becomes a constant of a pipeline that is cached for it |
/// | a `#[device] struct Name<'a>` that holds references | its host type `NameHost` |
///
/// A generic kernel is compiled for the arguments that it lists, as in `instances(<u32, 64>, <f32, 64>)`, and for those
/// of [`instantiate!`]. The macro also defines a type with the kernel's name, for [`Instance`](crate::Instance) bounds.
///
/// A kernel whose parameters are all [`Real`](crate::Real) needs no list. A buffer's elements are `Pod` or
/// [`Encode`](crate::Encode).
///
/// Every invocation holds the same `&mut [T]`, which is the one place where Rust's rules do not hold. A race gives wrong
/// numbers, never memory unsafety, and [`Device::cpu`](crate::Device::cpu) finds it. `#[racy]` on the `let` of a
/// [`shared`](crate::shared) array allows races that are meant.
pub use kernel_macro::kernel;

/// Lets kernels use a `fn`, `const`, `static`, `struct`, `enum`, `type`, `trait` or `impl`, or all of an inline `mod`.
///
/// The item stays plain Rust that the host can use. An `impl` goes in the module of its type or of its trait.
/// Write `#[device]` above any `#[derive]`.
///
/// ```
/// use kernel_core::prelude::*;
///
/// #[device]
/// mod geometry {
///     #[derive(Clone, Copy)]
///     pub struct Circle {
///         pub radius: f32,
///     }
///
///     impl Circle {
///         pub fn area(self) -> f32 {
///             core::f32::consts::PI * self.radius * self.radius
///         }
///     }
/// }
///
/// #[kernel(workgroup_size = 1)]
/// fn measure(circle: geometry::Circle, area: &mut f32) {
///     *area = circle.area();
/// }
///
/// let (device, circle) = (Device::new()?, geometry::Circle { radius: 2.0 });
/// let mut area = device.zeros::<f32>(1)?;
/// device.dispatch(Grid::workgroups(1), measure(circle, &mut area))?;
/// assert_eq!(area.to_vec()?, [circle.area()]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
///
/// A struct `Name<'a>` that holds references gets a host type `NameHost<'a>` with a view for each, which launches
/// take. A `#[repr(C)]` struct that holds atomics gets a host type `NameHost` with plain numbers, which buffers hold.
///
/// The item also takes its name among macros, and a function, or a constant that is not a few plain numbers, takes it among
/// modules. Separately marked items cannot refer to each other in a cycle; those in one `mod` can.
pub use kernel_macro::device;

/// Compiles a generic kernel for more arguments, in any crate.
///
/// `instantiate!(scan::<f32, Max>)` lets `scan::<f32, Max>(..)` be called. Rust's orphan rule asks that the kernel or
/// one of its type arguments be this crate's own. `instantiate!(pub fn name = scan::<f32, Max>)` has no such limit,
/// and defines a new function. One call may list several instances, with commas between them.
///
/// ```
/// use kernel_core::prelude::*;
///
/// #[kernel(workgroup_size = 1)]
/// fn store<const N: u32>(output: &mut u32) {
///     *output = N;
/// }
///
/// instantiate!(fn store_seven = store::<7>);
///
/// let device = Device::new()?;
/// let mut output = device.zeros::<u32>(1)?;
/// device.dispatch(Grid::workgroups(1), store_seven(&mut output))?;
/// assert_eq!(output.to_vec()?, [7]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub use kernel_macro::instantiate;
