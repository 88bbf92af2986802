//! Variables in static single assignment form. Setting one only renames it, and where paths join it gets new registers,
//! which each path fills just before it jumps.
//!
//! PTX lets a register be assigned anywhere, but NVIDIA's own compiler writes only this form, and the assembler relies on
//! it. Given a variable's own register, versions 12.0 to 13.5 compute an address from it again after it has changed.

use crate::code::{Place, Value};
use crate::emitter::Emitter;
use kernel_ir::VariableId;
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// A place where paths meet, and the registers in which they bring each variable.
#[derive(Clone)]
pub(crate) struct Join {
    pub place: Place,
    registers: Rc<[(VariableId, Vec<Value>)]>,
}

impl Emitter<'_> {
    pub fn join(&mut self, variables: &[VariableId]) -> Join {
        let like = |&variable: &VariableId| {
            (variable, self.variables[variable.index()].iter().map(|it| self.code.register(it.ty())).collect())
        };
        let registers = variables.iter().map(like).collect();
        Join { place: self.code.place(), registers }
    }

    /// Fills a join's registers, ahead of a jump to it. A loop's head must then be jumped to for certain.
    pub fn prepare(&mut self, join: &Join) {
        let pairs = join.registers.iter().flat_map(|(variable, to)| to.iter().zip(&self.variables[variable.index()]));
        let moves: Vec<_> = pairs.map(|(&to, &from)| (to, from)).filter(|(to, from)| to != from).collect();
        // At the end of an iteration, one variable may hold what another had at its start.
        let targets: FxHashSet<_> = moves.iter().map(|(to, _)| to.identity()).collect();
        let sources: Vec<_> = moves
            .iter()
            .map(|&(_, from)| if targets.contains(&from.identity()) { self.code.copy(from) } else { from })
            .collect();
        moves.iter().zip(sources).for_each(|(&(to, _), from)| self.code.assign(to, from));
    }

    pub fn jump_to(&mut self, join: &Join) {
        self.prepare(join);
        self.code.jump(join.place);
    }

    /// Jumps forward to a join unless a condition is true.
    pub fn jump_unless(&mut self, condition: Value, join: &Join) {
        self.prepare(join);
        self.code.jump_unless(condition, join.place);
    }

    /// Puts a join here, and has the current path fall through to it.
    pub fn arrive_at(&mut self, join: &Join) {
        self.prepare(join);
        self.mark(join);
    }

    /// Puts a join here, where no path falls into it.
    pub fn mark(&mut self, join: &Join) {
        self.code.mark(join.place);
        join.registers.iter().for_each(|(variable, to)| self.variables[variable.index()].clone_from(to));
    }
}
