//! What can go wrong.

use crate::fault::Fault;
use std::fmt;

/// What every fallible call returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The device stays usable after any of these but [`DeviceLost`](Self::DeviceLost).
///
/// ```
/// use kernel_core::{Device, Error};
///
/// match Device::new()?.zeros::<u32>(usize::MAX) {
///     Err(Error::Limit { limit, .. }) => assert_eq!(limit, "max_buffer_size"),
///     other => panic!("{other:?}"),
/// }
/// # Ok::<(), kernel_core::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A kernel panicked, or the executor found a bug in it.
    #[error("{0}")]
    Fault(Fault),
    /// No adapter could be opened.
    #[error("no GPU can be used: {0}")]
    NoAdapter(String),
    /// Something is larger than the device or the call allows.
    #[error("{what} is {}, past {} limit of {allowed} ({limit}){}", amount(*.requested), whose(.limit), remedy(.limit))]
    #[non_exhaustive]
    Limit {
        /// What was measured.
        what: String,
        /// The limit's name: that of its field, if it is one of [`wgpu::Limits`].
        limit: &'static str,
        /// How much was asked for, or `u64::MAX` if that overflows.
        requested: u64,
        /// How much is allowed.
        allowed: u64,
    },
    /// The device lacks a feature, or the app did not enable it.
    #[error("{what} needs {feature}, which this device lacks or was opened without")]
    #[non_exhaustive]
    MissingFeature {
        /// The kernel or the call that needs it.
        what: String,
        /// Each feature that is missing, with wgpu's name for it.
        feature: String,
    },
    /// A kernel does something that this device cannot express.
    #[error("kernel `{kernel}` cannot run here: {reason}")]
    #[non_exhaustive]
    Unsupported {
        /// The kernel's name.
        kernel: String,
        /// What it does.
        reason: String,
    },
    /// A shading language cannot express a kernel.
    #[error("kernel `{kernel}` cannot be exported as {language}: {reason}")]
    #[non_exhaustive]
    Export {
        /// The kernel's name.
        kernel: String,
        /// The language's name.
        language: String,
        /// What it lacks.
        reason: String,
    },
    /// Two lengths or shapes that must agree do not. Nothing was written.
    #[error("{operation}: the shapes do not agree: {left}, but {right}")]
    #[non_exhaustive]
    ShapeMismatch {
        /// The call.
        operation: &'static str,
        /// The first of the two shapes, in words.
        left: String,
        /// The second of the two shapes, in words.
        right: String,
    },
    /// An argument makes no sense. Nothing was written.
    #[error("{0}")]
    InvalidArgument(String),
    /// A buffer or an image was given to a device that did not make it.
    #[error("{what} belongs to another device; use that device or a clone of it, or copy the data through the host")]
    #[non_exhaustive]
    ForeignBuffer {
        /// The parameter that took it.
        what: String,
    },
    /// The device has no room. Other buffers are unharmed.
    #[error("the device is out of memory: there is no room for {what}")]
    #[non_exhaustive]
    OutOfMemory {
        /// What was asked for.
        what: String,
    },
    /// The device is gone, with all its buffers. Every later call on it gives this.
    #[error("the device is lost: {0}")]
    DeviceLost(String),
    /// A call would have had to block a browser.
    #[error("`{0}` has to wait, which a browser does not allow; await `{0}_async` instead")]
    WouldBlock(&'static str),
    /// wgpu or the driver refused some work, for example because the app destroyed or mapped a buffer that it uses.
    #[error("the back end refused the work: {0}")]
    Backend(String),
}

impl Error {
    /// A [`ShapeMismatch`](Self::ShapeMismatch), for libraries of kernels.
    ///
    /// ```
    /// let error = kernel_core::Error::shape_mismatch("add", "`a` is 2×3", "`b` is 3×2");
    /// assert_eq!(error.to_string(), "add: the shapes do not agree: `a` is 2×3, but `b` is 3×2");
    /// ```
    pub fn shape_mismatch(operation: &'static str, left: impl fmt::Display, right: impl fmt::Display) -> Self {
        Self::ShapeMismatch { operation, left: left.to_string(), right: right.to_string() }
    }

    /// An [`InvalidArgument`](Self::InvalidArgument). The message says what is wrong and what to do.
    pub fn invalid_argument(message: impl fmt::Display) -> Self {
        Self::InvalidArgument(message.to_string())
    }

    /// Gives a [`Limit`](Self::Limit) if `requested` is more than `allowed`, for libraries of kernels.
    #[inline]
    pub fn check_limit(
        requested: impl TryInto<u64>,
        allowed: impl Into<u64>,
        limit: &'static str,
        what: impl FnOnce() -> String,
    ) -> Result<()> {
        let (requested, allowed) = (requested.try_into().unwrap_or(u64::MAX), allowed.into());
        if requested <= allowed { Ok(()) } else { Err(Self::Limit { what: what(), limit, requested, allowed }) }
    }

    /// The fault, if a kernel caused this error.
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Fault(fault) => Some(fault),
            _ => None,
        }
    }

    /// Refuses a transfer whose ends have different numbers of elements.
    pub(crate) fn check_lengths(operation: &'static str, from: usize, to: usize) -> Result<()> {
        if from == to {
            return Ok(());
        }
        Err(Self::shape_mismatch(operation, format!("the source has {from} elements"), format!("the target has {to}")))
    }

    pub(crate) fn missing_feature(kernel: &str, feature: impl fmt::Display) -> Self {
        Self::MissingFeature { what: format!("kernel `{kernel}`"), feature: feature.to_string() }
    }

    pub(crate) fn unsupported(kernel: &str, reason: impl fmt::Display) -> Self {
        Self::Unsupported { kernel: kernel.to_owned(), reason: reason.to_string() }
    }
}

fn amount(requested: u64) -> String {
    if requested == u64::MAX { "too large for 64 bits".to_owned() } else { requested.to_string() }
}

/// A device's limits have names like wgpu's. The others are in the code, and no larger device lifts them.
fn whose(limit: &str) -> &'static str {
    if limit.starts_with("max_") { "this device's" } else { "the" }
}

/// What to do about a limit, where its name does not make that plain.
fn remedy(limit: &str) -> &'static str {
    match limit {
        "max_buffer_size" => "; split the data among several buffers",
        "max_storage_buffer_binding_size" => "; work on one `slice` of the buffer at a time",
        "max_storage_buffers_per_shader_stage" => "; views of one buffer count once, so put several arrays in one",
        "max_compute_invocations_per_workgroup" => "; make `workgroup_size` smaller, or `#[specialize]` it",
        "max_compute_workgroup_storage_size" => "; make its `shared` arrays smaller",
        "max_local_array_size" => "; move the largest to a buffer, or use `Device::cuda()`",
        _ => "",
    }
}

/// The message itself, since this is what `unwrap` and a `main` that returns `Err` show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
