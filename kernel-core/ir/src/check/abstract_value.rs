//! What the abstract interpreter knows of a value, for all of a workgroup's invocations at once.
//!
//! Floats are never computed with, because a device may round them differently under `fast_math`.

use crate::{BinaryOp, Constant, Scalar, UnaryOp};
use std::rc::Rc;
use std::slice;

/// Invocations, by local index and in no particular order.
pub(super) type Lanes = Vec<usize>;

/// A value. It holds for the invocations that were running when it was computed.
#[derive(Clone, Debug)]
pub(super) enum AbstractValue {
    Unknown,
    Uniform(Constant),
    /// The bits of a [`Constant`] for each local index.
    PerLane(Scalar, Rc<Vec<u64>>),
}

/// The running invocations, and the size of their workgroup.
#[derive(Clone, Copy)]
pub(super) struct Running<'a> {
    pub lanes: &'a [usize],
    pub size: usize,
}

/// The bits of a known value. A lane's are at `bits[lane & select]`, so a uniform value needs no copy for each lane.
#[derive(Clone, Copy)]
pub(super) struct LaneBits<'a> {
    pub ty: Scalar,
    pub bits: &'a [u64],
    pub select: usize,
}

/// Defines each running lane's bits of a new value from the [`LaneBits`] of others.
macro_rules! per_lane {
    ($running:expr, $ty:expr, |$($name:ident),*| $body:expr) => {{
        let (lanes, mut bits, width) = ($running.lanes, vec![0u64; $running.size], u64::MAX >> (64 - $ty.bits()));
        let (result, mut next, count) = (&mut bits[..], 0, lanes.len());
        while next < count {
            let lane = lanes[next];
            $(let $name = $name.bits[lane & $name.select];)*
            result[lane] = $body & width;
            next += 1;
        }
        AbstractValue::PerLane($ty, Rc::new(bits))
    }};
}

impl AbstractValue {
    pub fn at(&self, lane: usize) -> Option<Constant> {
        self.lane_bits().map(|LaneBits { ty, bits, select }| Constant { ty, bits: bits[lane & select] })
    }

    pub fn lane_bits(&self) -> Option<LaneBits<'_>> {
        match self {
            Self::Unknown => None,
            Self::Uniform(Constant { ty, bits }) => Some(LaneBits { ty: *ty, bits: slice::from_ref(bits), select: 0 }),
            Self::PerLane(ty, bits) => Some(LaneBits { ty: *ty, bits, select: usize::MAX }),
        }
    }

    pub fn unary(&self, op: UnaryOp, running: Running<'_>) -> Self {
        let Some(a @ LaneBits { ty, .. }) = self.lane_bits() else { return Self::Unknown };
        let to = op.result(ty);
        match (self, op) {
            _ if ty.is_float() || to.is_float() => Self::Unknown,
            (Self::Uniform(a), _) => Self::Uniform(op.apply(*a)),
            (Self::PerLane(_, bits), UnaryOp::Convert(_) | UnaryOp::Bitcast(_))
                if to.bits() == ty.bits() || (to.bits() > ty.bits() && !ty.is_signed()) =>
            {
                Self::PerLane(to, bits.clone())
            }
            (_, UnaryOp::Convert(_)) if to.bits() < ty.bits() => per_lane!(running, to, |a| a),
            (_, UnaryOp::Not) => per_lane!(running, to, |a| !a),
            _ => per_lane!(running, to, |a| op.apply(Constant { ty, bits: a }).bits),
        }
    }

    pub fn binary(&self, op: BinaryOp, other: &Self, running: Running<'_>) -> Self {
        use BinaryOp::*;
        let (Some(a), Some(b)) = (self.lane_bits(), other.lane_bits()) else { return Self::Unknown };
        let (ty, right, to) = (a.ty, b.ty, op.result(a.ty));
        if ty.is_float() {
            return Self::Unknown;
        } else if let (Self::Uniform(a), Self::Uniform(b)) = (self, other) {
            return Self::Uniform(op.apply(*a, *b));
        }
        let (unsigned, amount) = (!ty.is_signed(), u64::from(ty.bits()) - 1);
        match op {
            Add => per_lane!(running, to, |a, b| a.wrapping_add(b)),
            Subtract => per_lane!(running, to, |a, b| a.wrapping_sub(b)),
            Multiply => per_lane!(running, to, |a, b| a.wrapping_mul(b)),
            And => per_lane!(running, to, |a, b| a & b),
            Or => per_lane!(running, to, |a, b| a | b),
            Xor => per_lane!(running, to, |a, b| a ^ b),
            Equal => per_lane!(running, to, |a, b| (a == b) as u64),
            ShiftLeft => per_lane!(running, to, |a, b| a << (b & amount)),
            ShiftRight if unsigned => per_lane!(running, to, |a, b| a >> (b & amount)),
            Divide if unsigned => per_lane!(running, to, |a, b| a / if b == 0 { 1 } else { b }),
            Remainder if unsigned => per_lane!(running, to, |a, b| a % if b == 0 { 1 } else { b }),
            Less if unsigned => per_lane!(running, to, |a, b| (a < b) as u64),
            LessEqual if unsigned => per_lane!(running, to, |a, b| (a <= b) as u64),
            Min if unsigned => per_lane!(running, to, |a, b| if a < b { a } else { b }),
            Max if unsigned => per_lane!(running, to, |a, b| if a < b { b } else { a }),
            _ => {
                per_lane!(running, to, |a, b| op.apply(Constant { ty, bits: a }, Constant { ty: right, bits: b }).bits)
            }
        }
    }

    pub fn select(&self, accept: &Self, reject: &Self, running: Running<'_>) -> Self {
        match (self, self.lane_bits(), accept.lane_bits(), reject.lane_bits()) {
            (Self::Uniform(condition), ..) => if condition.bits != 0 { accept } else { reject }.clone(),
            (_, Some(condition), Some(a @ LaneBits { ty, .. }), Some(b)) => {
                per_lane!(running, ty, |condition, a, b| if condition != 0 { a } else { b })
            }
            _ => Self::Unknown,
        }
    }

    /// This value for the running lanes, and `old` for the rest.
    pub fn over(self, old: &Self, running: Running<'_>) -> Self {
        if running.lanes.len() == running.size {
            return self;
        }
        let (Some(new), Some(old)) = (self.lane_bits(), old.lane_bits()) else { return Self::Unknown };
        if new.ty != old.ty {
            return Self::Unknown;
        }
        let mut bits = if old.select == 0 { vec![old.bits[0]; running.size] } else { old.bits.to_vec() };
        let (to, mut next) = (&mut bits[..], 0);
        while next < running.lanes.len() {
            to[running.lanes[next]] = new.bits[running.lanes[next] & new.select];
            next += 1;
        }
        Self::PerLane(new.ty, Rc::new(bits))
    }

    /// The lanes whose value is greater than `floor`, and the others.
    pub fn partition(&self, floor: u64, lanes: &[usize]) -> Option<(Lanes, Lanes)> {
        match self {
            Self::Unknown => None,
            Self::Uniform(constant) if constant.bits > floor => Some((lanes.to_vec(), Vec::new())),
            Self::Uniform(_) => Some((Vec::new(), lanes.to_vec())),
            Self::PerLane(_, bits) => {
                let (mut above, mut rest) = (lanes.to_vec(), lanes.to_vec());
                let (bits, to_above, to_rest) = (&bits[..], &mut above[..], &mut rest[..]);
                let (mut next, mut count) = (0, 0);
                while next < lanes.len() {
                    if bits[lanes[next]] > floor {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::edge_value;

    #[test]
    fn operations_on_lanes_agree_with_those_on_constants() {
        use BinaryOp::*;
        use Scalar::{Bool, I32, I64, U32, U64};
        let (mut rng, running) = (fastrand::Rng::with_seed(1), Running { lanes: &[1], size: 2 });
        let in_lane = |constant: Constant| AbstractValue::PerLane(constant.ty, Rc::new(vec![0, constant.bits]));
        for ty in [Bool, U32, I32, U64, I64].repeat(200) {
            let a = edge_value(&mut rng, ty);
            let casts = [U32, I32, U64, I64].into_iter().flat_map(|to| [UnaryOp::Convert(to), UnaryOp::Bitcast(to)]);
            for op in casts.chain([UnaryOp::Not, UnaryOp::Negate]).filter(|op| op.takes(ty)) {
                assert_eq!(in_lane(a).unary(op, running).at(1), Some(op.apply(a)), "{op:?} {a:?}");
            }
            let ops = [Add, Subtract, Multiply, Divide, Remainder, And, Or, Xor, Equal, Less, LessEqual, Min, Max];
            for op in ops.into_iter().chain([ShiftLeft, ShiftRight]).filter(|op| op.takes(ty)) {
                let b = edge_value(&mut rng, if matches!(op, ShiftLeft | ShiftRight) { U32 } else { ty });
                let result = in_lane(a).binary(op, &AbstractValue::Uniform(b), running);
                assert_eq!(result.at(1), Some(op.apply(a, b)), "{op:?} {a:?} {b:?}");
            }
        }
    }
}
