//! Conversions and bitcasts, which are all that naga 30 and naga 31 write differently.

use crate::builder::{Builder, Expr};
use naga::{Expression, Scalar};

/// A scalar, or with more than one lane, a vector.
#[derive(Clone, Copy)]
pub(crate) struct Lanes(pub Scalar, pub usize);

#[cfg(not(feature = "naga-30"))]
impl Builder {
    /// Converts a number to another type.
    pub fn conversion(expr: Expr, to: Scalar) -> Expression {
        Expression::As { expr, target: to }
    }

    /// Reads the bits of a scalar as another of the same width.
    pub fn reinterpretation(&mut self, expr: Expr, to: Scalar) -> Expression {
        Expression::Bitcast { expr, ty: self.ty(naga::TypeInner::Scalar(to)) }
    }

    /// Reads bits as lanes of another width, low bits first.
    pub fn regroup(&mut self, expr: Expr, _from: Lanes, Lanes(to, lanes): Lanes) -> Expr {
        let ty = if lanes == 1 { self.ty(naga::TypeInner::Scalar(to)) } else { self.vector_type(to, lanes) };
        self.emit(Expression::Bitcast { expr, ty })
    }
}

#[cfg(feature = "naga-30")]
impl Builder {
    /// Converts a number to another type.
    pub fn conversion(expr: Expr, to: Scalar) -> Expression {
        Expression::As { expr, kind: to.kind, convert: Some(to.width) }
    }

    /// Reads the bits of a scalar as another of the same width.
    pub fn reinterpretation(&mut self, expr: Expr, to: Scalar) -> Expression {
        Expression::As { expr, kind: to.kind, convert: None }
    }

    /// Reads bits as lanes of another width, low bits first.
    ///
    /// This naga has no bitcast for that, so it shifts integers. The device must then have integers of both widths.
    pub fn regroup(&mut self, expr: Expr, Lanes(from, count): Lanes, Lanes(to, lanes): Lanes) -> Expr {
        use naga::BinaryOperator::{InclusiveOr, ShiftLeft, ShiftRight};
        let unsigned = |scalar: Scalar| Scalar { kind: naga::ScalarKind::Uint, ..scalar };
        let reinterpret = |b: &mut Self, expr, from: Scalar, to: Scalar| {
            let expression = (from != to).then(|| b.reinterpretation(expr, to));
            expression.map_or(expr, |expression| b.emit(expression))
        };
        let shift = |b: &mut Self, op, left, bytes: usize| {
            let right = (bytes > 0).then(|| b.expr(8 * bytes as u32));
            right.map_or(left, |right| b.emit(Expression::Binary { op, left, right }))
        };
        let mut sources = Vec::new();
        for lane in 0..count as u32 {
            let source = if count == 1 { expr } else { self.index(expr, lane) };
            sources.push(reinterpret(self, source, from, unsigned(from)));
        }
        let (from_bytes, to_bytes) = (usize::from(from.width), usize::from(to.width));
        let mut components = Vec::new();
        for start in (0..lanes).map(|lane| lane * to_bytes) {
            let mut bits = None;
            for byte in (start..start + to_bytes).step_by(from_bytes) {
                let source = shift(self, ShiftRight, sources[byte / from_bytes], byte % from_bytes);
                let resized = self.emit(Self::conversion(source, unsigned(to)));
                let right = shift(self, ShiftLeft, resized, byte - start);
                bits = Some(bits.map_or(right, |left| self.emit(Expression::Binary { op: InclusiveOr, left, right })));
            }
            components.push(reinterpret(self, bits.expect("a lane has bytes"), unsigned(to), to));
        }
        if lanes == 1 {
            return components[0];
        }
        let ty = self.vector_type(to, lanes);
        self.emit(Expression::Compose { ty, components })
    }
}
