//! What a rehearsal knows of a value, for all of a workgroup's invocations at once.

use crate::{BinaryOp, Constant, Scalar, UnaryOp};
use std::rc::Rc;

/// Invocations, by local index and in no particular order.
pub(super) type Lanes = Vec<usize>;

/// A value. It holds for the invocations that were running when it was computed.
#[derive(Clone, Debug)]
pub(super) enum Known {
    Nothing,
    Same(Constant),
    /// By local index, in a type of at most 32 bits.
    Each(Scalar, Rc<Vec<u32>>),
}

/// The running invocations, out of how many.
#[derive(Clone, Copy)]
pub(super) struct Crowd<'a> {
    pub lanes: &'a [usize],
    pub size: usize,
}

/// Defines each running lane's word of a new value from the words of others.
macro_rules! each {
    ($crowd:expr, $ty:expr, |$($name:ident),*| $body:expr) => {{
        let (lanes, mut words) = ($crowd.lanes, vec![0u32; $crowd.size]);
        let result = &mut words[..];
        $(let $name = &$name[..];)*
        let (mut next, count) = (0, lanes.len());
        while next < count {
            let lane = lanes[next];
            $(let $name = $name[lane];)*
            result[lane] = $body;
            next += 1;
        }
        Known::Each($ty, Rc::new(words))
    }};
}

impl Known {
    pub fn at(&self, lane: usize) -> Option<Constant> {
        match self {
            Self::Nothing => None,
            Self::Same(constant) => Some(*constant),
            Self::Each(ty, words) => Some(Constant { ty: *ty, bits: words[lane].into() }),
        }
    }

    /// The type and every lane's bits, unless they are unknown or wide.
    pub fn words(&self, size: usize) -> Option<(Scalar, Rc<Vec<u32>>)> {
        match self {
            Self::Same(constant) if constant.ty.bits() <= 32 => {
                Some((constant.ty, Rc::new(vec![constant.bits as u32; size])))
            }
            Self::Each(ty, words) => Some((*ty, words.clone())),
            _ => None,
        }
    }

    /// Floats are left alone, because a device may round them otherwise.
    pub fn unary(&self, op: UnaryOp, crowd: Crowd<'_>) -> Self {
        match self {
            Self::Same(a) if !a.ty.is_float() => Self::Same(op.apply(*a)),
            Self::Each(Scalar::Bool, a) if op == UnaryOp::Not => each!(crowd, Scalar::Bool, |a| a ^ 1),
            &Self::Each(ty, ref a) if !ty.is_float() && matches!(op.result(ty), Scalar::U32 | Scalar::I32) => {
                match op {
                    UnaryOp::Convert(to) | UnaryOp::Bitcast(to) => Self::Each(to, a.clone()),
                    _ => each!(crowd, op.result(ty), |a| op.apply(Constant { ty, bits: a.into() }).bits as u32),
                }
            }
            _ => Self::Nothing,
        }
    }

    pub fn binary(&self, op: BinaryOp, other: &Self, crowd: Crowd<'_>) -> Self {
        use BinaryOp::*;
        match (self, other) {
            (Self::Nothing, _) | (_, Self::Nothing) => return Self::Nothing,
            (Self::Same(a), Self::Same(b)) if !a.ty.is_float() => return Self::Same(op.apply(*a, *b)),
            _ => {}
        }
        let (Some((ty, a)), Some((right, b))) = (self.words(crowd.size), other.words(crowd.size)) else {
            return Self::Nothing;
        };
        let result = op.result(ty);
        match (op, ty) {
            (_, Scalar::F32) => Self::Nothing,
            (Add, _) => each!(crowd, result, |a, b| a.wrapping_add(b)),
            (Subtract, _) => each!(crowd, result, |a, b| a.wrapping_sub(b)),
            (Multiply, _) => each!(crowd, result, |a, b| a.wrapping_mul(b)),
            (And, _) => each!(crowd, result, |a, b| a & b),
            (Or, _) => each!(crowd, result, |a, b| a | b),
            (Xor, _) => each!(crowd, result, |a, b| a ^ b),
            (Equal, _) => each!(crowd, result, |a, b| (a == b) as u32),
            (ShiftLeft, _) => each!(crowd, result, |a, b| a << (b & 31)),
            (ShiftRight, Scalar::U32) => each!(crowd, result, |a, b| a >> (b & 31)),
            (Divide, Scalar::U32) => each!(crowd, result, |a, b| a / if b == 0 { 1 } else { b }),
            (Remainder, Scalar::U32) => each!(crowd, result, |a, b| a % if b == 0 { 1 } else { b }),
            (Less, Scalar::U32) => each!(crowd, result, |a, b| (a < b) as u32),
            (LessEqual, Scalar::U32) => each!(crowd, result, |a, b| (a <= b) as u32),
            (Min, Scalar::U32) => each!(crowd, result, |a, b| if a < b { a } else { b }),
            (Max, Scalar::U32) => each!(crowd, result, |a, b| if a < b { b } else { a }),
            _ => each!(crowd, result, |a, b| {
                op.apply(Constant { ty, bits: a.into() }, Constant { ty: right, bits: b.into() }).bits as u32
            }),
        }
    }

    pub fn select(&self, accept: &Self, reject: &Self, crowd: Crowd<'_>) -> Self {
        match (self, accept.words(crowd.size), reject.words(crowd.size)) {
            (Self::Same(condition), ..) => if condition.bits != 0 { accept } else { reject }.clone(),
            (Self::Each(_, condition), Some((ty, a)), Some((_, b))) => {
                each!(crowd, ty, |condition, a, b| if condition != 0 { a } else { b })
            }
            _ => Self::Nothing,
        }
    }

    /// This value for the running lanes, and `old` for the rest.
    pub fn over(self, old: &Self, crowd: Crowd<'_>) -> Self {
        if crowd.lanes.len() == crowd.size {
            return self;
        }
        let (Some((ty, new)), Some((_, mut words))) = (self.words(crowd.size), old.words(crowd.size)) else {
            return Self::Nothing;
        };
        let (to, from, mut next) = (&mut Rc::make_mut(&mut words)[..], &new[..], 0);
        while next < crowd.lanes.len() {
            to[crowd.lanes[next]] = from[crowd.lanes[next]];
            next += 1;
        }
        Self::Each(ty, words)
    }

    /// The lanes whose value is greater than `floor`, and the others.
    pub fn partition(&self, floor: u32, lanes: &[usize]) -> Option<(Lanes, Lanes)> {
        match self {
            Self::Nothing => None,
            Self::Same(constant) if constant.bits > floor.into() => Some((lanes.to_vec(), Vec::new())),
            Self::Same(_) => Some((Vec::new(), lanes.to_vec())),
            Self::Each(_, words) => {
                let (mut above, mut rest) = (lanes.to_vec(), lanes.to_vec());
                let (words, to_above, to_rest) = (&words[..], &mut above[..], &mut rest[..]);
                let (mut next, mut count) = (0, 0);
                while next < lanes.len() {
                    if words[lanes[next]] > floor {
                        to_above[count] = lanes[next];
                        count += 1;
                    } else {
                        to_rest[next - count] = lanes[next];
                    }
                    next += 1;
                }
                above.truncate(count);
                rest.truncate(next - count);
                Some((above, rest))
            }
        }
    }
}
