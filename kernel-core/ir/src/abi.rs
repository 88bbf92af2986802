//! What a host and a GPU agree on, whichever back end joins them: the [`Target`] that code is made for, the
//! [`ParameterBlock`] that a dispatch passes, and the [`ReportBuffer`] that brings panics and prints back.

mod features;
mod layout;
mod parameters;
mod recipe;
pub(crate) mod report;
mod target;
mod textures;

pub use features::{Feature, MatrixShape, required_features};
pub use layout::{BufferTarget, GridMode, LaunchLayout, ViewTarget};
pub use parameters::{Field, FieldSource, LaunchValues, ParameterBlock, ViewRange};
pub use recipe::Recipe;
pub use report::{Panic, PanicCause, Printed, ReportBuffer, Reports};
pub use target::{DEFAULT_ITERATION_LIMIT, Target, TargetError};
pub use textures::{TexelFormat, TextureAccess, TextureTarget};
