//! Passes that make a kernel smaller and faster without changing what it does.
//!
//! A round is one forward [`rewrite`], which folds, numbers values, proves conditions and unrolls, and then the removal
//! of [`dead`] code. Between rounds, [`promote`], [`scopes`] and [`branches`] change the kernel's shape so that the
//! next rewrite sees more.
//!
//! A GPU runs on after a failed check, and may then leave any loop between two iterations. So neither a check's
//! condition nor the way a loop ended is ever taken as a fact.

mod algebra;
mod branches;
mod compact;
mod constants;
mod dead;
mod facts;
mod flow;
mod indices;
mod induction;
mod inputs;
mod interpret;
mod linear;
mod loads;
mod loops;
mod narrow;
mod promote;
mod prove;
mod range;
mod ranges;
mod rewrite;
mod scopes;
mod sink;
mod split;
mod tables;
#[cfg(test)]
mod tests;
mod trim;
mod unroll;
mod variables;
mod widths;

pub use constants::evaluate_constants;
pub use ranges::Ranges;
pub use tables::{MAX_INLINED_TABLE_BYTES, inline_tables};

use crate::tile::{self, TileSettings};
use crate::{BinaryOp, Constant, Extent, Kernel, ParameterId, verify_after};
use rewrite::Plan;

/// Kernels settle in three or four rounds. Stopping early only leaves one less simple.
const MAX_ROUNDS: usize = 8;

/// A kernel that unrolls to more than this takes a driver seconds to compile, and fits no instruction cache. It
/// keeps its loops and its calls instead.
const MAX_FREELY_UNROLLED_STATEMENTS: u32 = 30_000;

/// Folds constants, forwards variables, and drops proved checks and dead code. Loops stay rolled, so it is quick.
pub fn simplify(kernel: &mut Kernel) {
    run("lowering", kernel, tables::place_tables);
    run("scope removal", kernel, scopes::remove_scopes);
    run_rounds(kernel, Plan::default());
    run("table placement", kernel, tables::place_tables);
}

/// What is settled when a pipeline is made.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Specialization {
    /// The bits of each specialised parameter, in order.
    pub values: Vec<u64>,
    /// The least and the greatest subgroup size, or `None` without subgroups.
    pub subgroup_sizes: Option<(u32, u32)>,
    /// Whether `debug_assert!` is on.
    pub debug_assertions: bool,
    /// The host's build of glam, whose results kernels give.
    pub glam_backend: crate::GlamBackend,
    /// Whether the executor will run it: keeps unchecked bounds, and every access to shared and buffer memory.
    pub for_executor: bool,
    /// Whether to keep [`Overflow`](crate::Op::Overflow) marks.
    pub overflow_checks: bool,
    /// Whether the device lacks 64-bit integers, so that those that cannot be narrowed become pairs of words.
    pub emulate_int64: bool,
    /// Whether a view may take 4 GiB or more. If none does, more index arithmetic is known to fit 32 bits.
    pub large_views: bool,
    /// How tiles are lowered.
    pub tiles: TileSettings,
}

/// Why a kernel cannot take some specialised values.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SpecializeError {
    /// A dimension is zero, or its arithmetic overflows.
    #[error("its specialised values give no possible workgroup size")]
    WorkgroupSize,
    /// Its tiles do not fit its workgroup or the device, for this reason.
    #[error("{0}")]
    Tiles(String),
}

impl Specialization {
    /// The value of a parameter, if it is a specialised one.
    pub(crate) fn value(&self, kernel: &Kernel, id: ParameterId) -> Option<Constant> {
        let parameter = kernel.parameters.get(id.index()).filter(|parameter| parameter.specialize)?;
        let position = kernel.parameters[..id.index()].iter().filter(|earlier| earlier.specialize).count();
        Some(Constant::new(parameter.ty, *self.values.get(position)?))
    }

    /// The size of a workgroup along an axis, unless its arithmetic overflows.
    pub(crate) fn extent(&self, kernel: &Kernel, extent: &Extent) -> Option<u32> {
        match extent {
            Extent::Fixed(size) => Some(*size),
            Extent::Parameter(id) => u32::try_from(self.value(kernel, *id)?.integer()).ok(),
            Extent::Binary(op, a, b) => {
                let (a, b) = (self.extent(kernel, a)?, self.extent(kernel, b)?);
                match op {
                    BinaryOp::Add => a.checked_add(b),
                    BinaryOp::Subtract => a.checked_sub(b),
                    BinaryOp::Multiply => a.checked_mul(b),
                    BinaryOp::Divide => a.checked_div(b),
                    BinaryOp::Remainder => a.checked_rem(b),
                    BinaryOp::ShiftLeft => a.checked_mul(1u32.checked_shl(b)?),
                    BinaryOp::ShiftRight => a.checked_shr(b),
                    _ => Some(op.apply(a.into(), b.into()).bits as u32),
                }
            }
        }
    }
}

/// Settles specialised values and the workgroup size, then lowers tiles, unrolls, moves small arrays to registers,
/// simplifies, and narrows 64-bit integers.
///
/// Parameters and buffers keep their numbers. What the values rule out is gone, and so is its need for any feature.
pub fn specialize(kernel: &Kernel, settings: &Specialization) -> Result<Kernel, SpecializeError> {
    let mut specialized = kernel.clone();
    for extent in &mut specialized.workgroup_size {
        let size = settings.extent(kernel, extent).filter(|&size| size > 0);
        *extent = Extent::Fixed(size.ok_or(SpecializeError::WorkgroupSize)?);
    }
    let unroll = !(settings.tiles.keeps_loops && kernel.has_tiles());
    let mut plan = Plan { settings: Some(settings), loop_ranges: true, unroll, inline_freely: true, ..Plan::default() };
    if specialized.has_tiles() {
        // The lowering needs to know what the settled values rule out, and what they make aligned.
        run_rounds(&mut specialized, Plan { unroll: false, ..plan });
        run("tiles", &mut specialized, |kernel| tile::lower_tiles(kernel, settings, false))?;
    }
    let rolled = specialized.clone();
    run_rounds(&mut specialized, plan);
    let redo = |plan| {
        let mut kernel = Kernel { keeps_loops: !kernel.has_tiles(), ..rolled.clone() };
        run_rounds(&mut kernel, plan);
        kernel
    };
    if specialized.statements > MAX_FREELY_UNROLLED_STATEMENTS {
        plan = Plan { unroll_sparingly: true, inline_freely: settings.for_executor, ..plan };
        specialized = redo(plan);
    }
    // As a last resort every loop stays, but a tile's slots must be in registers.
    if specialized.statements > MAX_FREELY_UNROLLED_STATEMENTS && !kernel.has_tiles() {
        specialized = redo(Plan { unroll: false, ..plan });
    }
    let plan = Plan { unroll: false, ..plan };
    if specialized.values.iter().any(|ty| ty.is_int64()) {
        narrow_integers(&mut specialized, plan);
    }
    round(&mut specialized, Plan { finish: true, ..plan });
    if settings.emulate_int64 && run("int64 emulation", &mut specialized, split::split_int64) {
        round(&mut specialized, Plan { finish: true, ..plan });
    }
    if !settings.values.is_empty() {
        run("trimming", &mut specialized, |kernel| trim::trim_shared_memories(kernel, settings));
    }
    if !settings.for_executor {
        run("load merging", &mut specialized, loads::merge_narrow_loads);
    }
    run("sinking", &mut specialized, sink::sink_past_loops);
    if specialized.has_tiles() {
        run("waits", &mut specialized, tile::place_waits);
    }
    Ok(specialized)
}

/// Settles just enough of a simplified kernel for it to be legalised and emitted, though not run.
pub fn lower_for_validation(kernel: &Kernel) -> Result<Kernel, SpecializeError> {
    let mut kernel = kernel.clone();
    let size = kernel.fixed_workgroup_size().unwrap_or_else(|| [tile::any_workgroup_size(&kernel).unwrap_or(64), 1, 1]);
    kernel.workgroup_size = size.map(Extent::Fixed);
    if kernel.has_tiles() {
        run("tiles", &mut kernel, |kernel| tile::lower_tiles(kernel, &Specialization::default(), true))?;
    }
    Ok(kernel)
}

fn run_rounds(kernel: &mut Kernel, mut plan: Plan) {
    // A first round without the ranges in loops may have left something to find.
    let mut again = round(kernel, plan) || !plan.loop_ranges;
    plan.loop_ranges = true;
    for _ in 1..MAX_ROUNDS {
        again |= run("array promotion", kernel, promote::promote_arrays);
        again |= run("scope removal", kernel, scopes::remove_scopes);
        again |= run("if-conversion", kernel, branches::simplify_branches);
        if !again {
            break;
        }
        again = round(kernel, plan);
    }
}

/// Returns whether another round may find more: the rewrite has news, or a variable went or was narrowed.
fn round(kernel: &mut Kernel, plan: Plan) -> bool {
    let variables = kernel.variables.len();
    let (mut has_news, widths) = run("rewriting", kernel, |kernel| rewrite::rewrite(kernel, plan));
    remove_dead_code(kernel, plan);
    if plan.settings.is_some() && !plan.finish {
        has_news |= run("variable narrowing", kernel, |kernel| narrow::narrow_variables(kernel, &widths));
    }
    run("compaction", kernel, compact::compact);
    has_news || kernel.variables.len() < variables
}

fn narrow_integers(kernel: &mut Kernel, plan: Plan) {
    let (_, widths) = run("rewriting", kernel, |kernel| rewrite::rewrite(kernel, Plan { narrow: true, ..plan }));
    narrow::drop_wide_assumptions(kernel, &widths);
    remove_dead_code(kernel, plan);
    run("narrowing", kernel, |kernel| narrow::narrow(kernel, &widths));
}

fn remove_dead_code(kernel: &mut Kernel, plan: Plan) {
    let keep_accesses = plan.settings.is_none_or(|settings| settings.for_executor);
    run("dead code elimination", kernel, |kernel| dead::remove_dead_code(kernel, keep_accesses));
}

/// Runs one pass, and in tests the verifier after it.
fn run<T>(name: &str, kernel: &mut Kernel, pass: impl FnOnce(&mut Kernel) -> T) -> T {
    let result = pass(kernel);
    verify_after(name, kernel);
    result
}
