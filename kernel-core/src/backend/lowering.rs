//! The part of compiling a launch that every GPU back end shares: from specialised IR to legal IR.

use super::dump::Dump;
use crate::error::{Error, Result};
use crate::launch::Launch;
use kernel_ir::Kernel;
use kernel_ir::abi::{DEFAULT_ITERATION_LIMIT, Target, TargetError};
use kernel_ir::legalize::{Legal, legalize};

/// What an emitter takes.
pub(super) struct Lowered {
    pub legal: Legal,
    /// The back end's target, with the launch's own settings.
    pub target: Target,
    /// Where the back end writes the code that it emits.
    pub dump: Option<Dump>,
}

/// Legalises `kernel`, which is the launch's, specialised.
pub(super) fn lower(launch: &Launch<'_>, kernel: Kernel, target: Target) -> Result<Lowered> {
    let target = Target { iteration_limit: launch.iteration_limit.unwrap_or(DEFAULT_ITERATION_LIMIT), ..target };
    let dump = Dump::new(launch.name());
    if let Some(dump) = &dump {
        dump.write("ir", kernel.to_string());
        dump.write_recipe("recipe", launch, target.layout.clone());
    }
    let legal = legalize(kernel, &target).map_err(|error| refusal(launch.name(), error))?;
    dump.iter().for_each(|dump| dump.write("legal.ir", legal.kernel.to_string()));
    Ok(Lowered { legal, target, dump })
}

/// The error for a kernel that a target cannot run.
pub(super) fn refusal(kernel: &str, error: TargetError) -> Error {
    match error {
        TargetError::Missing(feature) => Error::missing_feature(kernel, feature),
        TargetError::Unsupported(reason) => Error::unsupported(kernel, reason),
    }
}
