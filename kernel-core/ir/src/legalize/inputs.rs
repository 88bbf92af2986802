//! The parameters that passes add to a kernel's own.

use crate::abi::FieldSource;
use crate::{Builder, Expression, Operand, ParameterId, Scalar};

/// What the host supplies for each added parameter. They are the kernel's last.
#[derive(Default)]
pub(super) struct Inputs {
    pub sources: Vec<FieldSource>,
}

impl Inputs {
    /// Reads a word of the launch, whose parameter is added on first use.
    pub fn read(&mut self, b: &mut Builder, source: FieldSource) -> Operand {
        if let Some(position) = self.sources.iter().position(|&known| known == source) {
            let parameter = b.kernel.parameters.len() - self.sources.len() + position;
            return b.compute(Scalar::U32, Expression::Parameter(ParameterId(parameter as u32)));
        }
        self.sources.push(source);
        b.parameter(&source.name(&b.kernel), Scalar::U32, false)
    }
}
