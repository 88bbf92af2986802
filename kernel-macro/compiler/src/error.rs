//! Errors in the user's code.

use proc_macro2::Span;

pub type Result<T, E = Error> = std::result::Result<T, E>;

pub const KERNEL_IS_CALLED: &str = "one kernel cannot call another: move what they share to a `#[device] fn`";

/// A mistake, at the token that shows it.
#[derive(Clone, Debug)]
pub struct Error {
    /// The token that the error points at.
    pub span: Span,
    /// What is wrong, and what to do.
    pub message: String,
    pub(crate) kind: ErrorKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ErrorKind {
    /// Valid Rust that a kernel cannot have.
    Refused,
    /// Probably not valid Rust either. rustc explains those better, so ours is shown only if rustc has no complaint.
    Invalid,
    /// An error that only follows from another, which has been reported.
    Consequence,
}

impl Error {
    pub(crate) fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), kind: ErrorKind::Refused }
    }

    pub(crate) fn invalid(span: Span, message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Invalid, ..Self::new(span, message) }
    }

    pub(crate) fn consequence(span: Span) -> Self {
        Self { kind: ErrorKind::Consequence, ..Self::new(span, "this depends on code that has an error") }
    }

    pub(crate) fn internal(span: Span, what: impl std::fmt::Display) -> Self {
        Self::new(span, format!("this is a bug in kernel-core, not in your code; please report it: {what}"))
    }

    /// Moves an error out of library code, which the user cannot see, to their call.
    pub(crate) fn at(self, span: Span) -> Self {
        Self { span, ..self }
    }
}

impl From<syn::Error> for Error {
    fn from(error: syn::Error) -> Self {
        Self::new(error.span(), error.to_string())
    }
}

/// Returns an error for valid Rust that a kernel cannot have.
macro_rules! refuse {
    ($span:expr, $($message:tt)*) => {
        return Err($crate::error::Error::new($span, format!($($message)*)).into())
    };
}

/// Returns an error for code that rustc should reject too.
macro_rules! invalid {
    ($span:expr, $($message:tt)*) => {
        return Err($crate::error::Error::invalid($span, format!($($message)*)).into())
    };
}

pub(crate) use {invalid, refuse};
