//! Random kernels that end, for differential tests. The feature `random` turns this module on.
//!
//! One generator writes the values and the control flow of every kernel. What stands between those depends on
//! the test: checked accesses that may panic, regions that one invocation owns, and collective operations.

mod checked;
mod collectives;
mod comparisons;
mod control;
mod matrices;
mod regions;
mod values;

pub use comparisons::comparisons;
pub use values::edge_value;

use crate::abi::MatrixShape;
use crate::{BinaryOp, Builder, Builtin, Kernel, Label, Operand, Scalar, VariableId, verify_after};
use fastrand::Rng;
use std::ops::Range;

/// The workgroups along x that a [`RaceFree`] kernel is launched with.
pub const WORKGROUPS: u32 = 2;

/// The seeds to try: those of `KERNEL_FUZZ=first..last`, or else the first `count`.
pub fn seeds(count: u64) -> Range<u64> {
    let Ok(seeds) = std::env::var("KERNEL_FUZZ") else { return 0..count };
    let parse = |(first, last): (&str, &str)| Some(first.parse().ok()?..last.parse().ok()?);
    seeds.split_once("..").and_then(parse).expect("KERNEL_FUZZ is a range, such as 0..100000")
}

/// A kernel for comparing one invocation before and after the optimiser. It prints, and may panic, race and diverge at
/// a barrier. It leans towards what the passes reason about: related indices, comparisons, early exits, small arrays.
pub fn for_passes(seed: u64) -> Kernel {
    use Scalar::*;
    let mut rng = Rng::with_seed(seed);
    let size = [[1, 8, 13, 32][rng.usize(..4)], 1, 1];
    // Some kernels keep to index arithmetic, so that long chains of related facts arise.
    let types: &[_] =
        if rng.bool() { &[U32, U32, U32, U32, U32, I32] } else { &[U32, U32, I32, I32, Bool, F32, U64, I64] };
    let mut this = Generator::new(rng, size, types);
    this.add_checked_memories();
    for (position, ty) in [F32, U64, I64, Bool, I32, I32, U32, U32, U32].into_iter().enumerate() {
        this.visible.push(this.b.parameter(&format!("p{position}"), ty, this.rng.u32(..6) == 0));
    }
    let subgroup =
        this.pick(&[Builtin::SubgroupSize, Builtin::SubgroupLane, Builtin::SubgroupId, Builtin::SubgroupCount]);
    for builtin in [Builtin::WorkgroupId(0), Builtin::LocalId(0), subgroup, Builtin::DebugAssertions] {
        this.visible.insert(this.rng.usize(..this.visible.len()), this.b.builtin(builtin));
    }
    this.variables.push(this.b.kernel.add_variable("", F32));
    this.statements(4);
    this.finish()
}

/// A kernel that neither panics nor races, so that every device must leave the same bytes in its buffers.
#[derive(Clone, Debug)]
pub struct RaceFree {
    /// It has no parameters, and is launched with [`WORKGROUPS`].
    pub kernel: Kernel,
    /// What each of its buffers must be. They may hold any bytes at the start.
    pub views: Vec<ViewShape>,
}

/// The size and the alignment of a view.
#[derive(Clone, Copy, Debug)]
pub struct ViewShape {
    /// Its size.
    pub bytes: u32,
    /// What its first byte's position must be a multiple of.
    pub align: u32,
}

/// A kernel that mixes control flow with accesses of every width and alignment. `int64` allows 64-bit integers and
/// atomics.
pub fn for_memory(seed: u64, int64: bool) -> RaceFree {
    let mut this = Generator::race_free(Rng::with_seed(seed), [4, 2, 1], int64);
    let mut views = this.add_buffer_regions();
    let checksums = this.add_checksums(&mut views);
    this.add_local_regions();
    match seed % 8 {
        0 => this.early_returns(),
        1 => this.else_if_chain(90),
        _ => (0..40).for_each(|_| this.statement(3)),
    }
    this.store_checksums(checksums);
    RaceFree { kernel: this.finish(), views }
}

/// A kernel whose invocations cooperate through shared memory, buffers, barriers, atomics, subgroup operations and
/// matrices of the given shapes. It needs full subgroups of consecutive invocations.
///
/// Its buffers hold words. It writes the subgroup size, which its results depend on, to the first word of the last.
pub fn for_collectives(seed: u64, subgroup_sizes: (u32, u32), shapes: &[MatrixShape]) -> RaceFree {
    let mut rng = Rng::with_seed(seed);
    let invocations = (subgroup_sizes.1 << rng.u32(..4)).clamp(16, 128);
    let mut this = Generator::race_free(rng, [invocations, 1, 1], false);
    let mut views = this.add_buffer_regions();
    let checksums = this.add_checksums(&mut views);
    this.cooperate(&mut views, subgroup_sizes, shapes);
    this.store_checksums(checksums);
    let mut kernel = this.finish();
    kernel.memories[..views.len()].iter_mut().for_each(|buffer| buffer.element_bytes = 4);
    RaceFree { kernel, views }
}

struct Generator {
    b: Builder,
    rng: Rng,
    /// The types to compute in. One that is listed twice is twice as likely.
    types: &'static [Scalar],
    /// The values in scope, oldest first. There is at least one of each type.
    visible: Vec<Operand>,
    variables: Vec<VariableId>,
    /// The enclosing scopes and loops that an invocation may leave on its own.
    labels: Vec<Label>,
    /// The memories of a kernel that may panic.
    checked: Option<checked::Memories>,
    /// The memories of a race-free kernel.
    regions: Vec<regions::Region>,
    /// A race-free kernel mixes all that it observes into these. Any other prints it.
    checksums: Option<[VariableId; 2]>,
}

impl Generator {
    fn new(rng: Rng, workgroup_size: [u32; 3], types: &'static [Scalar]) -> Self {
        use Scalar::{Bool, I32, U32};
        let mut b = Builder::new("random", workgroup_size);
        let variables = [U32, U32, U32, I32, Bool].map(|ty| b.kernel.add_variable("", ty)).to_vec();
        let (visible, labels, regions) = (Vec::new(), Vec::new(), Vec::new());
        Self { b, rng, types, visible, variables, labels, checked: None, regions, checksums: None }
    }

    fn race_free(rng: Rng, workgroup_size: [u32; 3], int64: bool) -> Self {
        use Scalar::{Bool, I32, I64, U32, U64};
        let types: &[_] = if int64 { &[U32, U32, I32, I32, Bool, U64, I64] } else { &[U32, U32, I32, Bool] };
        let mut this = Self::new(rng, workgroup_size, types);
        this.checksums = Some(["first", "second"].map(|name| this.b.kernel.add_variable(name, U32)));
        for id in [Builtin::WorkgroupId(0), Builtin::LocalId(0), Builtin::LocalId(1), Builtin::LocalIndex] {
            this.visible.push(this.b.builtin(id));
        }
        for &ty in types {
            let value = this.scrambled(ty);
            this.visible.push(value);
        }
        this
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// True once in `odds`.
    fn chance(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    fn invocations(&self) -> u32 {
        self.b.kernel.fixed_workgroup_size().expect("the size is fixed").iter().product()
    }

    /// The invocation's position in the whole launch.
    fn global_index(&mut self) -> Operand {
        let (workgroup, local) = (self.b.builtin(Builtin::WorkgroupId(0)), self.b.builtin(Builtin::LocalIndex));
        self.flat_index(workgroup, self.invocations(), local)
    }

    /// `outer * width + inner`.
    fn flat_index(&mut self, outer: Operand, width: u32, inner: Operand) -> Operand {
        let start = self.b.binary(BinaryOp::Multiply, outer, width);
        self.b.binary(BinaryOp::Add, start, inner)
    }

    fn finish(mut self) -> Kernel {
        if self.checksums.is_none() {
            self.observe_variables();
        }
        let kernel = self.b.finish();
        verify_after("random generation", &kernel);
        kernel
    }
}
