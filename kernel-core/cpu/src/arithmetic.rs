//! Runs each arithmetic operation on all lanes: once if its operands are uniform or affine, and otherwise in vectors.
//!
//! The vectors cover lanes that take no part too, so no operation may panic. A test holds each to [`kernel_ir`]'s
//! evaluation.

use crate::affine::Affine;
use crate::lanes::Lanes;
use crate::program::{Operation, Register};
use crate::registers::{Registers, Word, chunks_of};
use crate::simd::{Boxed, CHUNK, boxed_widest, end_of_chunk};
use kernel_ir::{BinaryOp, Constant, Scalar, UnaryOp};
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

/// An operation with its registers. One that takes fewer than three operands repeats its last.
pub(crate) struct Compute {
    routine: Routine,
    operands: Operands,
}

#[derive(Debug)]
struct Operands {
    operation: Operation,
    result: Register,
    operands: [Register; 3],
}

type Routine = Boxed<Operands, Registers, Lanes>;

impl fmt::Debug for Compute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.operands.fmt(f)
    }
}

impl Compute {
    pub fn new(operation: Operation, result: Register, operands: [Register; 3]) -> Self {
        let routine = match operation {
            Operation::Unary(op) => unary(op, operands[0].ty),
            Operation::Binary(op) => binary(op, operands[0].ty),
            Operation::Select if result.ty.bits() == 64 => Some(boxed_widest(select::<u64>)),
            Operation::Select => Some(boxed_widest(select::<u32>)),
            Operation::MulAdd if result.ty == Scalar::F32 => Some(mul_add!(f32)),
            Operation::MulAdd => Some(mul_add!(f64)),
        };
        Self {
            routine: routine.unwrap_or_else(|| Box::new(evaluate)),
            operands: Operands { operation, result, operands },
        }
    }

    pub fn result(&self) -> Register {
        self.operands.result
    }

    #[inline(always)]
    pub fn run(&self, registers: &Registers, lanes: &Lanes) {
        (self.routine)(&self.operands, registers, lanes);
    }
}

/// A Rust type that stands for one lane of an operand or of a result.
trait Lane: Copy {
    type Word: Word;
    /// False for `()`, which stands for an operand that the operation lacks.
    const IS_USED: bool = true;
    fn from_word(word: Self::Word) -> Self;
    fn to_word(self) -> Self::Word;
}

macro_rules! lanes {
    ($($type:ty as $word:ty: $from:expr, $to:expr;)*) => {$(
        impl Lane for $type {
            type Word = $word;
            const IS_USED: bool = size_of::<$type>() > 0;

            #[inline(always)]
            fn from_word(word: $word) -> Self {
                $from(word)
            }

            #[inline(always)]
            fn to_word(self) -> $word {
                $to(self)
            }
        }
    )*};
}

lanes! {
    () as u32: |_| (), |()| 0;
    bool as u32: |word| word != 0, u32::from;
    u32 as u32: u32::from, u32::from;
    i32 as u32: u32::cast_signed, i32::cast_unsigned;
    f32 as u32: f32::from_bits, f32::to_bits;
    u64 as u64: u64::from, u64::from;
    i64 as u64: u64::cast_signed, i64::cast_unsigned;
    f64 as u64: f64::from_bits, f64::to_bits;
}

/// Each chunk of an operand, for a loop over chunks. For a uniform one it gives `splat` again and again.
struct Source<'a, T: Lane> {
    next: *const Cell<[T::Word; CHUNK]>,
    step: usize,
    borrow: PhantomData<&'a Registers>,
}

impl<'a, T: Lane> Source<'a, T> {
    #[inline(always)]
    fn new(
        registers: &'a Registers,
        register: Register,
        span: &Range<usize>,
        splat: &'a mut Option<Cell<[T::Word; CHUNK]>>,
    ) -> Self {
        let (next, step) = match registers.uniform(register) {
            _ if !T::IS_USED => (std::ptr::null(), 0),
            Some(bits) => (std::ptr::from_ref(&*splat.insert(Cell::new([Word::truncate(bits); CHUNK]))), 0),
            None => {
                registers.expand(register, span);
                (registers.source(register, chunks_of(span)).as_ptr(), 1)
            }
        };
        Self { next, step, borrow: PhantomData }
    }

    /// # Safety
    /// It may be called only once for each chunk of the span.
    #[inline(always)]
    unsafe fn next(&mut self) -> [T::Word; CHUNK] {
        if !T::IS_USED {
            return [T::Word::default(); CHUNK];
        }
        // SAFETY: it points to the splat, or to one of the span's chunks, both of which are borrowed.
        let chunk = unsafe { &*self.next }.get();
        self.next = self.next.wrapping_add(self.step);
        chunk
    }
}

/// Computes the result in one step if the operands' forms allow that, and returns whether they did.
#[inline(always)]
fn fold<A: Lane, B: Lane, C: Lane, R: Lane>(
    &Operands { result, operands: [a, b, c], .. }: &Operands,
    registers: &Registers,
    apply: impl Fn(A, B, C) -> R,
    affine: impl Fn(Affine, Affine) -> Option<Affine>,
) -> bool {
    #[inline(always)]
    fn uniform<T: Lane>(registers: &Registers, register: Register) -> Option<T> {
        Some(T::from_word(Word::truncate(if T::IS_USED { registers.uniform(register)? } else { 0 })))
    }
    if let Some(a) = uniform(registers, a)
        && let Some(b) = uniform(registers, b)
        && let Some(c) = uniform(registers, c)
    {
        registers.fill(result, apply(a, b, c).to_word().into());
        return true;
    }
    let form = registers.affine(a).and_then(|a| affine(a, registers.affine(b)?));
    form.map(|form| registers.set_affine(result, form)).is_some()
}

/// Computes every chunk that has a running lane.
#[inline(always)]
fn in_vectors<A: Lane, B: Lane, C: Lane, R: Lane>(
    compute: &Operands,
    registers: &Registers,
    lanes: &Lanes,
    apply: impl Fn(A, B, C) -> R,
) {
    let (span, [a, b, c]) = (lanes.span(), compute.operands);
    let mut splats = (None, None, None);
    let mut a = Source::<A>::new(registers, a, &span, &mut splats.0);
    let mut b = Source::<B>::new(registers, b, &span, &mut splats.1);
    let mut c = Source::<C>::new(registers, c, &span, &mut splats.2);
    for result in registers.target::<R::Word, CHUNK>(compute.result, chunks_of(&span)) {
        // SAFETY: the loop has one iteration for each chunk of the span.
        let (a, b, c) = unsafe { (a.next(), b.next(), c.next()) };
        let mut words = [R::Word::default(); CHUNK];
        for lane in 0..CHUNK {
            words[lane] = apply(A::from_word(a[lane]), B::from_word(b[lane]), C::from_word(c[lane])).to_word();
        }
        result.set(words);
        end_of_chunk();
    }
}

/// Computes the running lanes one by one, for an operation that processors have no vectors for.
#[inline(never)]
fn in_turn<A: Lane, B: Lane, R: Lane>(
    compute: &Operands,
    registers: &Registers,
    lanes: &Lanes,
    apply: impl Fn(A, B, ()) -> R,
) {
    let (span, [a, b, _]) = (lanes.span(), compute.operands);
    let a = registers.source_lanes::<A::Word>(a, &span);
    let b = if B::IS_USED { registers.source_lanes::<B::Word>(b, &span) } else { &[] };
    let result = registers.target_lanes(compute.result, &span);
    lanes.each(|lane| {
        let b = B::from_word(if B::IS_USED { b[lane].get() } else { Default::default() });
        result[lane].set(apply(A::from_word(a[lane].get()), b, ()).to_word());
    });
}

/// The routine that applies a function of three operands `in_vectors` or `in_turn`, where it cannot be folded.
macro_rules! routine {
    (in_vectors, $($rest:tt)*) => {
        routine!(@boxed_widest, in_vectors, $($rest)*)
    };
    (in_turn, $($rest:tt)*) => {
        routine!(@Box::new, in_turn, $($rest)*)
    };
    (@$boxed:path, $how:ident, $apply:expr, $affine:expr) => {
        $boxed(
            #[inline(always)]
            |compute: &Operands, registers: &Registers, lanes: &Lanes| {
                let apply = $apply;
                if !fold(compute, registers, apply, $affine) {
                    $how(compute, registers, lanes, apply);
                }
            },
        ) as Routine
    };
}

macro_rules! mul_add {
    ($type:ty) => {
        routine!(in_vectors, |a: $type, b: $type, c: $type| a.mul_add(b, c), |_, _| None)
    };
}
use {mul_add, routine};

fn unary(op: UnaryOp, ty: Scalar) -> Option<Routine> {
    use {Scalar::*, UnaryOp::*};
    macro_rules! over {
        ($how:ident, $type:ty, |$a:ident| $body:expr) => {
            routine!($how, |$a: $type, (), ()| $body, |_, _| None)
        };
    }
    macro_rules! on_floats {
        ($type:ty) => {
            match op {
                Negate => over!(in_vectors, $type, |a| -a),
                Abs => over!(in_vectors, $type, |a| a.abs()),
                Sqrt | FastSqrt => over!(in_vectors, $type, |a| a.sqrt()),
                Floor => over!(in_vectors, $type, |a| a.floor()),
                Trunc => over!(in_vectors, $type, |a| a.trunc()),
                RoundTiesEven => over!(in_vectors, $type, |a| a.round_ties_even()),
                IsNan => over!(in_vectors, $type, |a| a.is_nan()),
                Ceil => over!(in_turn, $type, |a| a.ceil()),
                Convert(U32) | FastConvert(U32) => over!(in_turn, $type, |a| a as u32),
                Convert(I32) | FastConvert(I32) => over!(in_turn, $type, |a| a as i32),
                Convert(U64) | FastConvert(U64) => over!(in_turn, $type, |a| a as u64),
                Convert(I64) | FastConvert(I64) => over!(in_turn, $type, |a| a as i64),
                _ => return None,
            }
        };
    }
    macro_rules! resize {
        ($from:ident $type:ty => $to:ident $result:ty) => {
            routine!(in_vectors, |a: $type, (), ()| a as $result, |a, _| a.convert($from, $to))
        };
    }
    Some(match (op, ty) {
        (Opaque | Bitcast(_), _) | (Convert(U32 | I32), Bool | U32 | I32) | (Convert(U64 | I64), U64 | I64) => {
            Box::new(|compute, registers, lanes| registers.copy(compute.result, compute.operands[0], &lanes.span()))
        }
        (Convert(U64 | I64), Bool | U32) => resize!(U32 u32 => U64 u64),
        (Convert(U64 | I64), I32) => resize!(I32 i32 => I64 i64),
        (Convert(U32 | I32), U64 | I64) => resize!(U64 u64 => U32 u32),
        (Convert(F32), U32) => over!(in_vectors, u32, |a| a as f32),
        (Convert(F32), I32) => over!(in_vectors, i32, |a| a as f32),
        (Convert(F32), U64) => over!(in_turn, u64, |a| a as f32),
        (Convert(F32), F64) => over!(in_vectors, f64, |a| a as f32),
        (Convert(F64), U32) => over!(in_vectors, u32, |a| f64::from(a)),
        (Convert(F64), I32) => over!(in_vectors, i32, |a| f64::from(a)),
        (Convert(F64), F32) => over!(in_vectors, f32, |a| f64::from(a)),
        (Negate, U32 | I32) => over!(in_vectors, u32, |a| a.wrapping_neg()),
        (Negate, U64 | I64) => over!(in_vectors, u64, |a| a.wrapping_neg()),
        (Not, Bool) => over!(in_vectors, u32, |a| a ^ 1),
        (Not, U32 | I32) => over!(in_vectors, u32, |a| !a),
        (Not, U64 | I64) => over!(in_vectors, u64, |a| !a),
        (CountOnes, U32) => over!(in_vectors, u32, |a| a.count_ones()),
        (LeadingZeros, U32) => over!(in_turn, u32, |a| a.leading_zeros()),
        (TrailingZeros, U32) => over!(in_turn, u32, |a| a.trailing_zeros()),
        (HalfToFloat | WidenF16, U32) => over!(in_turn, u32, |a| half::f16::from_bits(a as u16).to_f32()),
        (_, F32) => on_floats!(f32),
        (_, F64) => on_floats!(f64),
        _ => return None,
    })
}

fn binary(op: BinaryOp, ty: Scalar) -> Option<Routine> {
    use {BinaryOp::*, Scalar::*};
    macro_rules! over {
        ($how:ident, $op:ident, $ty:ident, |$a:ident: $left:ty, $b:ident: $right:ty| $body:expr) => {
            routine!(
                $how,
                |$a: $left, $b: $right, ()| $body,
                #[inline(always)]
                |a, b| Affine::binary($op, $ty, a, b)
            )
        };
    }
    macro_rules! in_order {
        ($ty:ident, $type:ty, $otherwise:expr) => {
            match op {
                Less => over!(in_vectors, Less, $ty, |a: $type, b: $type| a < b),
                LessEqual => over!(in_vectors, LessEqual, $ty, |a: $type, b: $type| a <= b),
                Min => over!(in_vectors, Min, $ty, |a: $type, b: $type| a.min(b)),
                Max => over!(in_vectors, Max, $ty, |a: $type, b: $type| a.max(b)),
                _ => $otherwise,
            }
        };
    }
    macro_rules! on_floats {
        ($ty:ident, $type:ty) => {
            match op {
                Add => over!(in_vectors, Add, $ty, |a: $type, b: $type| a + b),
                Subtract => over!(in_vectors, Subtract, $ty, |a: $type, b: $type| a - b),
                Multiply => over!(in_vectors, Multiply, $ty, |a: $type, b: $type| a * b),
                Divide | FastDivide => over!(in_vectors, Divide, $ty, |a: $type, b: $type| a / b),
                Equal => over!(in_vectors, Equal, $ty, |a: $type, b: $type| a == b),
                _ => in_order!($ty, $type, return None),
            }
        };
    }
    // These give the same bits for both signs, so a signed type takes the routines of the unsigned one.
    macro_rules! on_bits {
        ($ty:ident, $type:ty) => {
            match op {
                Add => over!(in_vectors, Add, $ty, |a: $type, b: $type| a.wrapping_add(b)),
                Subtract => over!(in_vectors, Subtract, $ty, |a: $type, b: $type| a.wrapping_sub(b)),
                Multiply => over!(in_vectors, Multiply, $ty, |a: $type, b: $type| a.wrapping_mul(b)),
                And => over!(in_vectors, And, $ty, |a: $type, b: $type| a & b),
                Or => over!(in_vectors, Or, $ty, |a: $type, b: $type| a | b),
                Xor => over!(in_vectors, Xor, $ty, |a: $type, b: $type| a ^ b),
                ShiftLeft => over!(in_vectors, ShiftLeft, $ty, |a: $type, b: u32| a.wrapping_shl(b)),
                _ => over!(in_vectors, Equal, $ty, |a: $type, b: $type| a == b),
            }
        };
    }
    macro_rules! on_integers {
        ($ty:ident, $type:ty) => {
            match op {
                Divide => over!(in_turn, Divide, $ty, |a: $type, b: $type| a.checked_div(b).unwrap_or(a)),
                Remainder => over!(in_turn, Remainder, $ty, |a: $type, b: $type| a.checked_rem(b).unwrap_or(0)),
                ShiftRight => over!(in_vectors, ShiftRight, $ty, |a: $type, b: u32| a.wrapping_shr(b)),
                _ => in_order!($ty, $type, return None),
            }
        };
    }
    let ignores_sign = matches!(op, Add | Subtract | Multiply | And | Or | Xor | ShiftLeft | Equal);
    Some(match ty {
        F32 => on_floats!(F32, f32),
        F64 => on_floats!(F64, f64),
        Bool if !matches!(op, And | Or | Xor | Equal) => return None,
        U64 | I64 if ignores_sign => on_bits!(U64, u64),
        _ if ignores_sign => on_bits!(U32, u32),
        Bool | U32 => on_integers!(U32, u32),
        I32 => on_integers!(I32, i32),
        U64 => on_integers!(U64, u64),
        I64 => on_integers!(I64, i64),
    })
}

#[inline(always)]
fn select<T: Lane>(compute: &Operands, registers: &Registers, lanes: &Lanes) {
    let [condition, a, b] = compute.operands;
    match registers.uniform(condition) {
        Some(bits) => registers.copy(compute.result, if bits != 0 { a } else { b }, &lanes.span()),
        None => in_vectors(compute, registers, lanes, |condition: bool, a: T, b: T| if condition { a } else { b }),
    }
}

/// Runs an operation that has no routine of its own through [`kernel_ir`]'s evaluation.
fn evaluate(&Operands { operation, result, operands, .. }: &Operands, registers: &Registers, lanes: &Lanes) {
    let apply = |lane| operation.apply(operands.map(|operand| registers.get(operand, lane))).bits;
    if operands.iter().all(|&operand| registers.uniform(operand).is_some()) {
        return registers.fill(result, apply(0));
    }
    lanes.each(|lane| registers.set(result, lane, apply(lane)));
}

impl Operation {
    #[inline]
    fn apply(self, [a, b, c]: [Constant; 3]) -> Constant {
        match self {
            Self::Unary(op) => op.apply(a),
            Self::Binary(op) => op.apply(a, b),
            Self::Select if a.bits != 0 => b,
            Self::Select => c,
            Self::MulAdd => a.mul_add(b, c),
        }
    }
}

#[cfg(test)]
mod tests;
