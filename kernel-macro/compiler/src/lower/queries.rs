//! What the library may ask about a type, a value or a closure, to choose the code that `core` would run.

use super::value::{Place, Value};
use super::{Flow, Lowering};
use crate::types::Ty;
use kernel_ir::{Access, BinaryOp, Op, Operand, Scalar, Space, UnaryOp, walk};

impl Lowering<'_> {
    pub fn is_copy(&self, ty: &Ty) -> bool {
        match ty {
            Ty::Ref(_, mutable) => !mutable,
            Ty::Adt(id, _) if !self.program.item(*id).derives("Copy") => false,
            Ty::Function(_) => true,
            _ => ty.parts().iter().all(|part| self.is_copy(part)),
        }
    }

    pub fn is_zero_sized(&self, ty: &Ty) -> Flow<bool> {
        let layout = self.layout(ty)?;
        Ok(layout.is_plain && layout.bytes == 0)
    }

    /// Whether `clone` is certain to be a plain copy. That of a closure depends on what it owns, and not on its type.
    pub fn clones_by_copy(&self, ty: &Ty) -> Flow<bool> {
        Ok(!ty.contains(&|part| matches!(part, Ty::Function(_))) && self.clones_by_copy_around_closures(ty)?)
    }

    /// Whether `clone` is a plain copy of all but the closures in a value.
    pub fn clones_by_copy_around_closures(&self, ty: &Ty) -> Flow<bool> {
        let fields = match ty {
            Ty::Adt(id, _) => {
                let item = self.program.item(*id);
                if !self.program.in_library(*id) && !item.derives("Clone") {
                    return Ok(false);
                }
                if item.as_adt().is_some_and(|adt| adt.clones_by_copying) {
                    return Ok(true);
                }
                self.variants_of(ty)?.concat()
            }
            Ty::Tuple(_) | Ty::Array(_) => ty.parts().to_vec(),
            _ => return Ok(true),
        };
        fields.iter().try_fold(true, |all, field| Ok(all && self.clones_by_copy_around_closures(field)?))
    }

    /// False for whatever holds a reference or a closure, since a GPU cannot compare those.
    pub fn have_same_bits(&mut self, places: [&Place; 2], ty: &Ty) -> Flow<Operand> {
        let layout = self.layout(ty)?;
        if !layout.is_plain {
            return Ok(false.into());
        }
        let (mut left, mut right, mut same) = (Vec::new(), Vec::new(), true.into());
        self.load(places[0], &layout)?.flatten(&layout, &mut left);
        self.load(places[1], &layout)?.flatten(&layout, &mut right);
        for pair in left.into_iter().zip(right) {
            let [left, right] = <[_; 2]>::from(pair).map(|operand| match self.scalar_of(operand) {
                Scalar::F32 => self.unary(UnaryOp::Bitcast(Scalar::U32), operand),
                Scalar::F64 => self.unary(UnaryOp::Bitcast(Scalar::U64), operand),
                _ => operand,
            });
            let equal = self.binary(BinaryOp::Equal, left, right);
            same = self.binary(BinaryOp::And, same, equal);
        }
        Ok(same)
    }

    /// Whether a call of `probe` prints, or changes anything that outlives it. The call is lowered and thrown away.
    pub fn has_effects(&mut self, probe: &Value) -> Flow<bool> {
        let (variables, memories) = (self.kernel.variables.len(), self.kernel.memories.len());
        let (block, _) = self.nested_block(|this| this.call_value(probe, Vec::new()).map(drop))?;
        let mut found = false;
        walk(&block, &mut |statement| {
            let effects = statement.op.effects();
            found |= match &statement.op {
                Op::Set(variable, _) => variable.index() < variables,
                Op::Store { address, .. } => {
                    let memory = address.memory.index();
                    memory < memories || !matches!(self.kernel.memories[memory].space, Space::Private { .. })
                }
                Op::Print { .. } => true,
                _ => {
                    effects.convergence.is_some()
                        || [effects.memory, effects.texture].into_iter().flatten().any(Access::writes)
                }
            };
        });
        Ok(found)
    }
}
