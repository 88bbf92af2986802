//! What is known of a kernel's builtins, parameters and lengths before it is launched.

use super::Specialization;
use super::range::Range;
use crate::{Builtin, Constant, Expression, Extent, Kernel, Scalar, Space};

/// The subgroup sizes that any device may have.
const SUBGROUP_SIZES: (u32, u32) = (4, 128);

pub(super) struct Inputs<'a> {
    kernel: &'a Kernel,
    settings: Option<&'a Specialization>,
}

impl<'a> Inputs<'a> {
    pub fn new(kernel: &'a Kernel, settings: Option<&'a Specialization>) -> Self {
        Self { kernel, settings }
    }

    /// The range of a builtin, a parameter or a length.
    pub fn range(&self, input: Expression, ty: Scalar) -> Range {
        match input {
            Expression::Builtin(builtin) => self.builtin(builtin),
            Expression::Length(memory) => match &self.kernel.memories[memory.index()] {
                memory if matches!(memory.space, Space::Buffer { single: true, .. }) => Range::exactly(1),
                memory => {
                    // An address counts a memory's units in 32 bits.
                    let unit = if self.settings.is_none_or(|settings| settings.large_views) { memory.unit } else { 1 };
                    Range::between(
                        0,
                        i128::from(u32::MAX) * i128::from(unit) / i128::from(memory.element_bytes.max(unit)),
                    )
                }
            },
            _ => Range::of_scalar(ty),
        }
    }

    /// The value of a parameter that has been settled.
    pub fn settled(&self, input: Expression) -> Option<Constant> {
        let Expression::Parameter(id) = input else { return None };
        self.settings?.value(self.kernel, id)
    }

    /// One name for builtins that are equal in this kernel.
    pub fn canonical(&self, input: Expression) -> Expression {
        match (input, &self.kernel.workgroup_size) {
            (Expression::Builtin(Builtin::LocalId(0)), [_, Extent::Fixed(1), Extent::Fixed(1)]) => {
                Expression::Builtin(Builtin::LocalIndex)
            }
            _ => input,
        }
    }

    fn builtin(&self, builtin: Builtin) -> Range {
        let flag = |known: Option<bool>| known.map_or(Range::between(0, 1), |known| Range::exactly(known.into()));
        let (narrowest, widest) = self.settings.and_then(|settings| settings.subgroup_sizes).unwrap_or(SUBGROUP_SIZES);
        let (narrowest, widest) = (i128::from(narrowest.max(1)), i128::from(widest.max(narrowest).max(1)));
        let all = (0..3).map(|axis| self.size(axis)).fold(Range::exactly(1), |all, size| {
            let times = |a: i128, b: i128| (a * b).min(u32::MAX.into());
            Range::between(times(all.min, size.min), times(all.max, size.max))
        });
        let workgroups = |axis| (1 << 32) / self.size(axis).min;
        match builtin {
            Builtin::LocalIndex => Range::between(0, all.max - 1),
            Builtin::LocalId(axis) => Range::between(0, self.size(axis).max - 1),
            Builtin::WorkgroupId(axis) => Range::between(0, workgroups(axis) - 1),
            Builtin::WorkgroupCount(axis) => Range::between(1, workgroups(axis).min(u32::MAX.into())),
            Builtin::WorkgroupSize(axis) => self.size(axis),
            Builtin::SubgroupSize => {
                Range { min: narrowest, max: widest, zeros: (narrowest | widest).trailing_zeros() }
            }
            Builtin::SubgroupLane => Range::between(0, widest - 1),
            // Vulkan fills subgroups only on request, which wgpu does not make, so one may hold a single invocation.
            Builtin::SubgroupId => Range::between(0, all.max - 1),
            Builtin::SubgroupCount => Range::between((all.min + widest - 1) / widest, all.max),
            Builtin::HasSubgroups => flag(self.settings.map(|settings| settings.subgroup_sizes.is_some())),
            Builtin::DebugAssertions => flag(self.settings.map(|settings| settings.debug_assertions)),
            Builtin::IsGlamBackend(backend) => flag(self.settings.map(|settings| settings.glam_backend == backend)),
        }
    }

    fn size(&self, axis: u8) -> Range {
        match self.kernel.workgroup_size[usize::from(axis)] {
            Extent::Fixed(size) => Range::exactly(size.max(1).into()),
            _ => Range::between(1, u32::MAX.into()),
        }
    }
}
