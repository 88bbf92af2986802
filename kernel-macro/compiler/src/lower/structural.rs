//! What `#[derive]` writes for a struct or an enum, and what `core` has for a tuple: each trait, field by field.

use super::value::{Place, Pointer, Value};
use super::{Flow, Lowering};
use crate::infer;
use crate::typed::Operator;
use crate::types::Ty;
use kernel_ir::{BinaryOp, Operand, Scalar, UnaryOp};

/// The order of two values for which `partial_cmp` gives `None`.
const NO_ORDER: i32 = 2;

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
        if self.clones_by_copy(ty)? {
            return Ok(copy);
        }
        let result = self.spill(&copy, &layout, "")?;
        for (variant, tys) in self.variants_of(ty)?.iter().enumerate() {
            let (holds, fields) = self.fields_of(place, ty, variant)?;
            self.when(holds, |this| {
                let clones = fields.into_iter().zip(tys).map(|(field, ty)| this.clone_field(field, ty));
                let clones = clones.collect::<Flow<_>>()?;
                this.store(&result, &this.variant_value(ty, variant, clones), &layout)
            })?;
        }
        self.load(&result, &layout)
    }

    fn clone_field(&mut self, field: Pointer, ty: &Ty) -> Flow<Value> {
        if !matches!(ty, Ty::Function(_)) && !self.clones_by_copy(ty)? {
            return self.call_trait("Clone", "clone", &[ty], vec![field.into()]);
        }
        let copy = self.load(&field.place, &*self.layout(ty)?)?;
        self.require_closures_that_clone_by_copy(&copy)?;
        Ok(copy)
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

    /// A method of `PartialEq`, `PartialOrd` or `Ord`. An order is -1, 0 or 1, and 2 for values that have none.
    pub fn structural_comparison(&mut self, method: &str, places: [&Place; 2], ty: &Ty) -> Flow<Operand> {
        let is_tuple = matches!(ty, Ty::Tuple(_));
        let operator = match method {
            "eq" => return self.all_equal(places, ty, Operator::Eq),
            "ne" => {
                let equal = self.all_equal(places, ty, if is_tuple { Operator::Ne } else { Operator::Eq })?;
                return Ok(self.not(equal));
            }
            "lt" => Operator::Lt,
            "le" => Operator::Le,
            "gt" => Operator::Gt,
            "ge" => Operator::Ge,
            _ => return self.order(places, ty, method == "cmp", usize::MAX),
        };
        // A tuple leaves its last field to the operator itself, which a type may override.
        let last = ty.parts().split_last().filter(|_| is_tuple);
        let order = self.order(places, ty, false, last.map_or(usize::MAX, |(_, earlier)| earlier.len()))?;
        let (holds, has_order) =
            (self.compare(operator, order, 0i32.into()), self.compare(Operator::Ne, order, NO_ORDER.into()));
        let holds = self.binary(BinaryOp::And, holds, has_order);
        let Some((last, earlier)) = last else { return Ok(holds) };
        let (tied, layout) = (self.binary(BinaryOp::Equal, order, 0i32.into()), self.layout(ty)?);
        let fields = [self.field(places[0], &layout, earlier.len())?, self.field(places[1], &layout, earlier.len())?];
        let by_last =
            |this: &mut Self| Ok(this.compare_places(operator, fields.map(Pointer::from), [last, last])?.into());
        Ok(self.either(tied, &Ty::Bool, by_last, |_| Ok(holds.into()))?.operand(Scalar::Bool))
    }

    /// Whether all fields are equal, as `operator` tells: `==` or `!=`.
    fn all_equal(&mut self, places: [&Place; 2], ty: &Ty, operator: Operator) -> Flow<Operand> {
        let [left, right] = self.tags(places, ty)?;
        let mut equal = self.binary(BinaryOp::Equal, left, right);
        for (variant, tys) in self.variants_of(ty)?.iter().enumerate().filter(|(_, tys)| !tys.is_empty()) {
            let ((holds, left), (_, right)) =
                (self.fields_of(places[0], ty, variant)?, self.fields_of(places[1], ty, variant)?);
            let is_another = self.not(holds);
            for index in self.fields_in_compared_order(ty, variant, tys.len()) {
                let field = |this: &mut Self| {
                    let fields = [left[index].clone(), right[index].clone()];
                    let result = this.compare_places(operator, fields, [&tys[index]; 2])?;
                    Ok(if operator == Operator::Eq { result } else { this.not(result) })
                };
                equal = self.and_then(equal, |this| this.short_circuit(is_another, true, field))?;
            }
        }
        Ok(equal)
    }

    /// `derive(PartialEq)` starts with the fields whose types are written as primitives, or as references to them.
    fn fields_in_compared_order(&self, ty: &Ty, variant: usize, count: usize) -> Vec<usize> {
        fn is_primitive(written: &syn::Type) -> bool {
            match written {
                syn::Type::Reference(reference) => is_primitive(&reference.elem),
                syn::Type::Path(ty) => {
                    ty.path.get_ident().is_some_and(|name| Ty::primitive(&name.to_string()).is_some())
                }
                _ => false,
            }
        }
        let mut order: Vec<_> = (0..count).collect();
        if let Ty::Adt(id, _) = ty {
            let item = self.program.item(*id);
            order.sort_by_key(|&index| !is_primitive(&item.variants()[variant].fields[index].1));
        }
        order
    }

    /// The order of the variants, and then of the first `count` fields, by `cmp` if `is_total` or else `partial_cmp`.
    fn order(&mut self, places: [&Place; 2], ty: &Ty, is_total: bool, count: usize) -> Flow<Operand> {
        let mut order = Operand::from(0i32);
        if self.is_enum(ty) {
            let [left, right] = self.tags(places, ty)?;
            let ranks = self.variant_ranks(ty)?;
            let (left, right) = (self.rank(left, &ranks), self.rank(right, &ranks));
            let (less, greater) = (self.compare(Operator::Lt, left, right), self.compare(Operator::Gt, left, right));
            let not_less = self.unary(UnaryOp::Convert(Scalar::I32), greater);
            order = self.select(less, (-1i32).into(), not_less);
        }
        for (variant, tys) in self.variants_of(ty)?.iter().enumerate() {
            let ((holds, left), (_, right)) =
                (self.fields_of(places[0], ty, variant)?, self.fields_of(places[1], ty, variant)?);
            for ((left, right), ty) in left.into_iter().zip(right).zip(tys).take(count) {
                let tied = self.binary(BinaryOp::Equal, order, 0i32.into());
                let decides = self.binary(BinaryOp::And, tied, holds);
                let by_field = |this: &mut Self| this.field_order(left, right, ty, is_total);
                order = self.either(decides, &Ty::I32, by_field, |_| Ok(order.into()))?.operand(Scalar::I32);
            }
        }
        Ok(order)
    }

    /// Each variant's position among the sorted discriminants. Unlike those, it always fits 32 bits.
    fn variant_ranks(&self, ty: &Ty) -> Flow<Vec<u32>> {
        let Ty::Adt(id, _) = ty else { unreachable!("only an enum has variants") };
        let mut values: Vec<i128> = Vec::new();
        for variant in self.program.item(*id).variants() {
            values.push(match &variant.discriminant {
                Some(value) => infer::discriminant(self.program, *id, value)?,
                None => values.last().map_or(0, |last| last + 1),
            });
        }
        let mut sorted = values.clone();
        sorted.sort_unstable();
        Ok(values.iter().map(|value| sorted.partition_point(|other| other < value) as u32).collect())
    }

    fn rank(&mut self, tag: Operand, ranks: &[u32]) -> Operand {
        (0u32..).zip(ranks).filter(|(position, rank)| position != *rank).fold(tag, |result, (position, &rank)| {
            let is_this = self.binary(BinaryOp::Equal, tag, position.into());
            self.select(is_this, rank.into(), result)
        })
    }

    fn field_order(&mut self, left: Pointer, right: Pointer, ty: &Ty, is_total: bool) -> Flow<Value> {
        let (name, method) = if is_total { ("Ord", "cmp") } else { ("PartialOrd", "partial_cmp") };
        let found = self.call_trait(name, method, &[ty], vec![left.into(), right.into()])?;
        // `Some` is the second variant of an `Option`, and `Equal` the second of an `Ordering`.
        let (has_order, ordering) = match is_total {
            true => (true.into(), found),
            false => {
                (self.binary(BinaryOp::Equal, found.part(0).operand(Scalar::U32), 1u32.into()), found.part(2).part(0))
            }
        };
        let position = self.unary(UnaryOp::Convert(Scalar::I32), ordering.part(0).operand(Scalar::U32));
        let order = self.binary(BinaryOp::Subtract, position, 1i32.into());
        Ok(self.select(has_order, order, NO_ORDER.into()).into())
    }
}
