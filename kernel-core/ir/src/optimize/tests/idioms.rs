//! Shorthand for the tests' kernels, which have the naive form that the compiler gives them.

use crate::*;

/// An empty kernel with this many invocations in a workgroup.
pub fn start(invocations: u32) -> Builder {
    Builder::new("test", [invocations, 1, 1])
}

impl Builder {
    /// A writable buffer of words, and its length.
    pub(crate) fn slice(&mut self) -> (MemoryId, Operand) {
        let memory = self.buffer("data", true, 4);
        (memory, self.length(memory))
    }

    /// `memory[index] = 1`.
    pub(crate) fn touch(&mut self, memory: MemoryId, index: impl Into<Operand>, len: impl Into<Operand>) {
        let address = self.checked_address(memory, index, len);
        self.store(address, MemoryType::U32, 1u32);
    }

    pub(crate) fn saturating_sub(&mut self, a: Operand, b: Operand) -> Operand {
        let (positive, difference) = (self.binary(BinaryOp::Less, b, a), self.binary(BinaryOp::Subtract, a, b));
        self.select(positive, difference, Constant::new(self.scalar(a), 0))
    }

    pub(crate) fn simplified(self) -> Kernel {
        let mut kernel = self.finish();
        simplify(&mut kernel);
        kernel
    }

    pub(crate) fn specialized(self, settings: &Specialization) -> Kernel {
        specialize(&self.simplified(), settings).unwrap()
    }
}

/// How many of a kernel's operations match a pattern.
macro_rules! count {
    ($kernel:expr, $pattern:pat $(if $guard:expr)?) => {{
        let mut count = 0;
        $crate::walk(&$kernel.body, &mut |statement| {
            count += usize::from(matches!(&statement.op, $pattern $(if $guard)?));
        });
        count
    }};
}

pub(super) use count;
