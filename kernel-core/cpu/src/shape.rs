//! How lanes are arranged: along the axes of a workgroup, and in a gang of workgroups.
//!
//! An instruction costs about as much to start as to run on a hundred lanes. So small workgroups that never cooperate
//! run as one *gang* of neighbours along x. Lanes count along x first, then through the gang, and then along y and z,
//! so that neighbouring lanes have neighbouring global ids.

use crate::affine::Affine;
use crate::lanes::{Lanes, Mask};
use crate::simd::{CHUNK, end_of_chunk};
use kernel_ir::{Builtin, Expression, Kernel, Op, Space, Type};
use std::cell::Cell;

/// A gang has at most this many lanes, so that a few registers fit the fastest cache.
const GANG_LANES: u32 = 1024;

/// Invocations with more bytes of local arrays than this would crowd each other out of the cache.
const GANG_PRIVATE_BYTES: u64 = 256;

/// The axes in the order in which lanes count along them.
const X: usize = 0;
const MEMBER: usize = 1;
const Y: usize = 2;
const Z: usize = 3;

#[derive(Debug)]
pub(crate) struct Shape {
    sizes: [u32; 4],
    /// For each axis, each lane's position along it. Zeros pad it to whole chunks.
    pub positions: [Box<[u32]>; 4],
    lanes: usize,
}

impl Shape {
    pub fn new([x, y, z]: [u32; 3], gang: u32) -> Self {
        let sizes = [x, gang, y, z];
        let lanes = sizes.iter().product::<u32>();
        let positions = std::array::from_fn(|axis| {
            let before = sizes[..axis].iter().product::<u32>();
            let mut positions: Vec<_> = (0..lanes).map(|lane| lane / before % sizes[axis]).collect();
            positions.resize(positions.len().next_multiple_of(CHUNK), 0);
            positions.into()
        });
        Self { sizes, positions, lanes: lanes as usize }
    }

    #[inline(always)]
    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// The lanes as rows, in each of which an index with this form has one stride. The index counts `1 << unit_bits`
    /// bytes.
    #[inline(always)]
    pub fn rows(&self, form: Affine, unit_bits: u32) -> Rows {
        let along = |axis: usize| (self.sizes[axis], u64::from(form.steps[axis]).wrapping_shl(unit_bits));
        let ((width, stride), (gang, member_stride)) = (along(X), along(MEMBER));
        if gang == 1 || member_stride == stride.wrapping_mul(width.into()) {
            Rows { len: width.wrapping_mul(gang) as usize, stride, across: [along(Y), along(Z), (1, 0)] }
        } else {
            Rows { len: width as usize, stride, across: [along(MEMBER), along(Y), along(Z)] }
        }
    }

    /// The workgroups in a gang.
    pub fn gang(&self) -> u32 {
        self.sizes[MEMBER]
    }

    /// The lanes of the first `members` workgroups of a gang.
    pub fn lanes_of(&self, members: u32) -> Lanes {
        let (width, row) = (self.sizes[X] as usize, (self.sizes[X] * self.gang()) as usize);
        let mut mask = Mask::default();
        for start in (0..self.lanes()).step_by(row) {
            mask.add(&Mask::of(start..start + members as usize * width));
        }
        Lanes::new(mask)
    }

    /// A lane's workgroup within its gang, and its index within that workgroup.
    pub fn locate(&self, lane: usize) -> (u32, u32) {
        (self.positions[MEMBER][lane], self.local_index().at(self, lane) as u32)
    }

    pub fn local_index(&self) -> Affine {
        self.affine(0, [1, 0, self.sizes[X], self.sizes[X] * self.sizes[Y]])
    }

    pub fn local_id(&self, axis: u8) -> Affine {
        self.along([X, Y, Z][usize::from(axis)], 0)
    }

    /// The x of each lane's workgroup, given that of the gang's first.
    #[inline]
    pub fn workgroup_x(&self, first: u32) -> Affine {
        self.along(MEMBER, first)
    }

    #[inline]
    fn along(&self, axis: usize, base: u32) -> Affine {
        self.affine(base, std::array::from_fn(|other| (other == axis).into()))
    }

    #[inline]
    fn affine(&self, base: u32, steps: [u32; 4]) -> Affine {
        let steps: [u32; 4] = std::array::from_fn(|axis| if self.sizes[axis] > 1 { steps[axis] } else { 0 });
        Affine { base: base.into(), steps, reach: (0..4).map(|axis| steps[axis] * (self.sizes[axis] - 1)).sum() }
    }
}

/// The addresses of all lanes, as rows with one stride.
pub(crate) struct Rows {
    /// The lanes in a row.
    pub len: usize,
    /// The bytes from one lane of a row to the next.
    pub stride: u64,
    /// For each further axis, its size and its stride.
    across: [(u32, u64); 3],
}

impl Rows {
    /// Visits each run of a register's lanes, with its first lane's address, until that gives `None`. `N` divides
    /// `len`.
    #[inline(always)]
    pub fn visit<W, const N: usize>(
        &self,
        first: u64,
        mut runs: &[Cell<[W; N]>],
        visit: impl Fn(u64, &Cell<[W; N]>) -> Option<()>,
    ) -> Option<()> {
        let ([(rows, row_stride), middle, outer], row_runs) = (self.across, self.len / N);
        let further = |byte: u64, count: u32, stride: u64| byte.wrapping_add(stride.wrapping_mul(count.into()));
        for k in 0..outer.0 {
            for j in 0..middle.0 {
                let mut start = further(further(first, k, outer.1), j, middle.1);
                let plane = runs.split_off(..row_runs.wrapping_mul(rows as usize))?;
                // Rows of a single run are the most common in two dimensions, and need no inner loop.
                if row_runs == 1 {
                    for run in plane {
                        visit(start, run)?;
                        start = start.wrapping_add(row_stride);
                        end_of_chunk();
                    }
                    continue;
                }
                let (mut byte, mut left) = (start, row_runs);
                for run in plane {
                    visit(byte, run)?;
                    (byte, left) = (further(byte, N as u32, self.stride), left.wrapping_sub(1));
                    if left == 0 {
                        start = start.wrapping_add(row_stride);
                        (byte, left) = (start, row_runs);
                    }
                    end_of_chunk();
                }
            }
        }
        Some(())
    }
}

/// How many workgroups of this kernel, of this many invocations each, may run as one gang.
pub(crate) fn gang_size(kernel: &Kernel, invocations: u32) -> u32 {
    let (mut private_bytes, mut is_independent) = (0, true);
    for memory in &kernel.memories {
        match memory.space {
            Space::Private { bytes } => private_bytes += u64::from(bytes),
            space => is_independent &= matches!(space, Space::Buffer { .. }),
        }
    }
    // Only what is listed may be ganged. An open-ended loop is not, since it may wait for another workgroup.
    kernel_ir::walk(&kernel.body, &mut |statement| {
        is_independent &= match statement.op {
            Op::Let(_, Expression::Builtin(Builtin::SubgroupLane | Builtin::SubgroupId)) => false,
            Op::Let(value, _) | Op::Get(value, _) => matches!(kernel.values[value.index()], Type::Scalar(_)),
            Op::Set(..) | Op::Load { .. } | Op::Store { .. } | Op::Atomic { .. } | Op::Texture { .. } => true,
            Op::If { .. } | Op::Scope { .. } | Op::For { .. } | Op::Break(_) => true,
            Op::Check { .. } | Op::Assume(_) | Op::Overflow { .. } => true,
            _ => false,
        };
    });
    if is_independent && private_bytes <= GANG_PRIVATE_BYTES { (GANG_LANES / invocations).max(1) } else { 1 }
}
