//! Runs one invocation of a random launch in the interpreter, and records what it does.

use crate::optimize::interpret::{Interpreter, Surroundings};
use crate::random::edge_value;
use crate::*;
use fastrand::Rng;

/// One launch, as one invocation sees it, and what that invocation did.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launch {
    parameters: Vec<Constant>,
    size: u32,
    pub local: u32,
    pub workgroup: u32,
    /// The invocations in each subgroup, which a device may leave short of [`SUBGROUP_SIZE`].
    filled: u32,
    length: u32,
    debug_assertions: bool,
    /// Whether it leaves every loop at its next iteration once it has panicked.
    pub leaves_loops: bool,
    effects: Vec<Op>,
    panicked: bool,
}

const SUBGROUP_SIZE: u32 = 8;

impl Surroundings for Launch {
    fn input(&mut self, input: Expression) -> Option<Constant> {
        Some(match input {
            Expression::Parameter(id) => self.parameters[id.index()],
            Expression::Length(_) => self.length.into(),
            Expression::Builtin(Builtin::LocalIndex | Builtin::LocalId(0)) => self.local.into(),
            Expression::Builtin(Builtin::WorkgroupId(0)) => self.workgroup.into(),
            Expression::Builtin(Builtin::SubgroupSize) => SUBGROUP_SIZE.into(),
            Expression::Builtin(Builtin::SubgroupLane) => (self.local % self.filled).into(),
            Expression::Builtin(Builtin::SubgroupId) => (self.local / self.filled).into(),
            Expression::Builtin(Builtin::SubgroupCount) => self.size.div_ceil(self.filled).into(),
            Expression::Builtin(Builtin::DebugAssertions) => self.debug_assertions.into(),
            _ => return None,
        })
    }

    fn effect(&mut self, mut op: Op) -> Option<()> {
        let known = |operand: Operand| operand.constant().expect("the interpreter reads operands").integer();
        let shows = match &mut op {
            // Only the first panic is reported.
            Op::Check { condition, .. } => known(*condition) == 0 && !std::mem::replace(&mut self.panicked, true),
            Op::Assume(condition) => return (known(*condition) == 1).then_some(()),
            Op::Overflow { op, left, right, bits } => {
                let (a, b) = (known(*left), known(*right));
                let exact = if *op == BinaryOp::Multiply {
                    a.saturating_mul(b)
                } else if *op == BinaryOp::Add {
                    a + b
                } else {
                    a - b
                };
                let least = if left.constant()?.ty.is_signed() { -(1 << (*bits - 1)) } else { 0 };
                !(least..least + (1 << *bits)).contains(&exact)
            }
            Op::Store { address, .. } => {
                address.index = (known(address.index) as u32 + std::mem::take(&mut address.offset)).into();
                // The passes renumber the memories after the buffer.
                address.memory = MemoryId(address.memory.0.min(1));
                true
            }
            _ => true,
        };
        self.effects.extend(shows.then_some(op));
        Some(())
    }

    fn leaves_loop(&mut self) -> bool {
        self.leaves_loops && self.panicked
    }
}

impl Launch {
    pub fn random(rng: &mut Rng, kernel: &Kernel, settings: &Specialization) -> Self {
        let size = kernel.fixed_workgroup_size().unwrap()[0];
        let value = |(id, parameter): (u32, &Parameter)| {
            settings.value(kernel, ParameterId(id)).unwrap_or_else(|| edge_value(rng, parameter.ty))
        };
        Self {
            parameters: (0..).zip(&kernel.parameters).map(value).collect(),
            size,
            local: rng.u32(..size),
            workgroup: edge_value(rng, Scalar::U32).bits.min((1 << 32) / u64::from(size) - 1) as u32,
            filled: rng.u32(1..=SUBGROUP_SIZE),
            length: rng.u32(..12),
            debug_assertions: settings.debug_assertions,
            ..Self::default()
        }
    }

    /// `None` if it leaves a memory, makes a false assumption or does not end.
    pub fn run(&self, kernel: &Kernel) -> Option<Vec<Op>> {
        let mut launch = self.clone();
        let mut interpreter = Interpreter::new(kernel, &mut launch, 1 << 24);
        for (bytes, memory) in interpreter.memories.iter_mut().zip(&kernel.memories) {
            let words = if let Space::Shared { bytes, .. } = memory.space { bytes / 4 } else { self.length };
            bytes.get_or_insert_with(|| (0..words).flat_map(|word| word.wrapping_sub(2).to_le_bytes()).collect());
        }
        interpreter.run()?;
        Some(launch.effects)
    }
}

/// Random values for a kernel's specialised parameters, and a random device.
pub fn random_settings(rng: &mut Rng, kernel: &Kernel) -> Specialization {
    let specialized = kernel.parameters.iter().filter(|parameter| parameter.specialize);
    Specialization {
        values: specialized.map(|parameter| edge_value(rng, parameter.ty).bits).collect(),
        subgroup_sizes: Some([(SUBGROUP_SIZE, SUBGROUP_SIZE), (4, 32)][rng.usize(..2)]),
        debug_assertions: rng.bool(),
        for_executor: rng.bool(),
        overflow_checks: true,
        ..Specialization::default()
    }
}

/// The seeds of the random tests.
pub fn seeds() -> std::ops::Range<u64> {
    random::seeds(600)
}
