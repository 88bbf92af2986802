//! What `#[derive]` would write: `Clone`, `Default`, `PartialEq` and `PartialOrd`, field by field.

use super::value::{Place, Pointer, Value};
use super::{Flow, Lowering};
use crate::infer;
use crate::typed::Operator;
use crate::types::{IntTy, Ty};
use kernel_ir::{BinaryOp, Operand, Scalar, UnaryOp};

impl Lowering<'_> {
    /// The field types of each variant. A tuple has one.
    pub fn variants_of(&self, ty: &Ty) -> Flow<Vec<Vec<Ty>>> {
        let Ty::Adt(id, arguments) = ty else { return Ok(vec![ty.parts().to_vec()]) };
        (0..self.program.item(*id).variants().len())
            .map(|variant| Ok(infer::field_types(self.program, *id, arguments, variant)?))
            .collect()
    }

    /// Whether a place holds this variant, and the places of the variant's fields.
    fn fields_of(&mut self, place: &Place, ty: &Ty, variant: usize) -> Flow<(Operand, Vec<Pointer>)> {
        let (holds, place, layout) = self.as_variant(place, ty, variant)?;
        Ok((holds, (0..layout.parts().len()).map(|i| Ok(self.field(&place, &layout, i)?.into())).collect::<Flow<_>>()?))
    }

    pub fn structural_clone(&mut self, place: &Place, ty: &Ty) -> Flow<Value> {
        let layout = self.layout(ty)?;
        let copy = self.load(place, &layout)?;
        if self.program.impls_of(self.program.known("Clone")).iter().all(|&id| self.program.in_library(id)) {
            return Ok(copy);
        }
        let result = self.spill(&copy, &layout, "")?;
        for (variant, tys) in self.variants_of(ty)?.iter().enumerate() {
            let (holds, fields) = self.fields_of(place, ty, variant)?;
            self.when(holds, |this| {
                let clones = fields
                    .into_iter()
                    .zip(tys)
                    .map(|(field, ty)| this.call_trait("Clone", "clone", &[ty], vec![field.into()]));
                let clones = clones.collect::<Flow<_>>()?;
                this.store(&result, &this.variant_value(ty, variant, clones), &layout)
            })?;
        }
        self.load(&result, &layout)
    }

    pub fn structural_default(&mut self, ty: &Ty) -> Flow<Value> {
        let marked = if let Ty::Adt(id, _) = ty {
            self.program.item(*id).variants().iter().position(|variant| variant.is_default)
        } else {
            None
        };
        let (variant, variants) = (marked.unwrap_or(0), self.variants_of(ty)?);
        let fields = variants
            .get(variant)
            .into_iter()
            .flatten()
            .map(|ty| self.call_trait("Default", "default", &[ty], Vec::new()))
            .collect::<Flow<_>>()?;
        Ok(self.variant_value(ty, variant, fields))
    }

    fn tags(&mut self, places: [&Place; 2], ty: &Ty) -> Flow<[Operand; 2]> {
        let layout = self.layout(ty)?;
        Ok(if self.is_enum(ty) {
            [self.tag(places[0], &layout)?, self.tag(places[1], &layout)?]
        } else {
            [0u32.into(); 2]
        })
    }

    pub fn structural_eq(&mut self, places: [&Place; 2], ty: &Ty) -> Flow<Operand> {
        let [left, right] = self.tags(places, ty)?;
        let mut equal = self.binary(BinaryOp::Equal, left, right);
        for (variant, tys) in self.variants_of(ty)?.iter().enumerate().filter(|(_, tys)| !tys.is_empty()) {
            let ((holds, left), (_, right)) =
                (self.fields_of(places[0], ty, variant)?, self.fields_of(places[1], ty, variant)?);
            let is_another = self.not(holds);
            for ((left, right), ty) in left.into_iter().zip(right).zip(tys) {
                let field = |this: &mut Self| this.compare_places(Operator::Eq, [left, right], [ty, ty]);
                equal = self.and_then(equal, |this| this.short_circuit(is_another, true, field))?;
            }
        }
        Ok(equal)
    }

    /// -1, 0 or 1, and 2 if they have no order.
    pub fn structural_compare(&mut self, places: [&Place; 2], ty: &Ty) -> Flow<Operand> {
        let mut order = Operand::from(0i32);
        if self.is_enum(ty) {
            let [left, right] = self.tags(places, ty)?;
            let (left, right) = (
                self.discriminant(left, ty, IntTy::new(32, true))?,
                self.discriminant(right, ty, IntTy::new(32, true))?,
            );
            let (less, greater) = (self.compare(Operator::Lt, left, right), self.compare(Operator::Gt, left, right));
            let not_less = self.unary(UnaryOp::Convert(Scalar::I32), greater);
            order = self.select(less, (-1i32).into(), not_less);
        }
        for (variant, tys) in self.variants_of(ty)?.iter().enumerate() {
            let ((holds, left), (_, right)) =
                (self.fields_of(places[0], ty, variant)?, self.fields_of(places[1], ty, variant)?);
            for ((left, right), ty) in left.into_iter().zip(right).zip(tys) {
                let tied = self.binary(BinaryOp::Equal, order, 0i32.into());
                let decides = self.binary(BinaryOp::And, tied, holds);
                order = self
                    .either(decides, &Ty::I32, |this| this.field_order(left, right, ty), |_| Ok(order.into()))?
                    .operand(Scalar::I32);
            }
        }
        Ok(order)
    }

    fn field_order(&mut self, left: Pointer, right: Pointer, ty: &Ty) -> Flow<Value> {
        let found = self.call_trait("PartialOrd", "partial_cmp", &[ty], vec![left.into(), right.into()])?;
        // An `Option<Ordering>`: `Some` is the second variant, and `Equal` the second of three.
        let is_ordered = self.binary(BinaryOp::Equal, found.part(0).operand(Scalar::U32), 1u32.into());
        let position = self.unary(UnaryOp::Convert(Scalar::I32), found.part(2).part(0).part(0).operand(Scalar::U32));
        let order = self.binary(BinaryOp::Subtract, position, 1i32.into());
        Ok(self.select(is_ordered, order, 2i32.into()).into())
    }
}
