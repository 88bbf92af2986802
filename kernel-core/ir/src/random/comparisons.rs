//! Small random kernels that test what range analysis proves.

use super::edge_value;
use crate::BinaryOp::*;
use crate::Scalar::{I32, U32};
use crate::{Builder, Constant, Kernel, UnaryOp};
use fastrand::Rng;

/// A few operations on two integers, and every comparison among them under a few conditions. Most are false claims that
/// differ from a true one by an edge case, which large kernels seldom hit.
pub fn comparisons(seed: u64) -> Kernel {
    let mut rng = Rng::with_seed(seed);
    let mut b = Builder::new("comparisons", [1; 3]);
    let mut ty = [U32, U32, I32][rng.usize(..3)];
    let mut values = vec![b.parameter("x", ty, false), b.parameter("y", ty, false)];
    b.scope(|b, end| {
        let mut constant = edge_value(&mut rng, U32).bits;
        for _ in 0..rng.u32(2..9) {
            // Sharing a constant makes pairs such as `x / 3` and `y * 3`.
            if rng.bool() {
                constant = edge_value(&mut rng, U32).bits;
            }
            let [x, y, z] = [(); 3].map(|()| values[rng.usize(..values.len())]);
            let x = if rng.u32(..3) == 0 { values[values.len() - 1] } else { x };
            let y = if rng.bool() { y } else { Constant::new(ty, constant).into() };
            let (left, right) = if rng.u32(..4) == 0 { (y, x) } else { (x, y) };
            let comparison = b.binary([Less, Less, LessEqual, Equal][rng.usize(..4)], left, right);
            match rng.u32(..16) {
                0..=3 => {
                    let leaves = if rng.bool() { comparison } else { b.unary(UnaryOp::Not, comparison) };
                    b.break_if(leaves, end);
                }
                4 => values.push(b.select(comparison, z, y)),
                5 => values.push(b.binary([ShiftLeft, ShiftRight][rng.usize(..2)], x, constant as u32)),
                6 => {
                    ty = if ty == U32 { I32 } else { U32 };
                    values.iter_mut().for_each(|value| *value = b.unary(UnaryOp::Convert(ty), *value));
                }
                _ => {
                    let ops =
                        [Add, Add, Add, Subtract, Subtract, Multiply, Divide, Divide, Remainder, And, Or, Min, Max];
                    values.push(b.binary(ops[rng.usize(..ops.len())], left, right));
                }
            }
        }
        let mut results = values.clone();
        for &x in &values {
            results.extend(values.iter().filter(|&&y| y != x).map(|&y| b.binary(Less, x, y)));
        }
        b.print(&results);
    });
    b.finish()
}
