//! Cooperative matrices.

use crate::builder::{Expr, naga_matrix};
use crate::emitter::Emitter;
use kernel_ir::abi::MatrixShape;
use kernel_ir::{Address, MatrixType, Operand, Type};
use naga::diagnostic_filter::{
    DiagnosticFilter, DiagnosticFilterNode, FilterableTriggeringRule, Severity, StandardFilterableTriggeringRule,
};
use naga::{Expression, Statement};

/// Where a cooperative matrix is in memory.
pub(crate) struct MatrixPlace<'a> {
    pub address: &'a Address,
    pub stride: Operand,
    pub row_major: bool,
}

impl Emitter<'_> {
    /// naga wants cooperative matrices under conditions that it can show the whole workgroup shares, which rules out
    /// every variable. The subgroup is enough, and [`check`](kernel_ir::check) has seen to that.
    pub fn waive_uniformity(&mut self) {
        let triggering_rule =
            FilterableTriggeringRule::Standard(StandardFilterableTriggeringRule::DerivativeUniformity);
        let node = DiagnosticFilterNode {
            inner: DiagnosticFilter { new_severity: Severity::Off, triggering_rule },
            parent: None,
        };
        self.b.function.diagnostic_filter_leaf =
            Some(self.b.module.diagnostic_filters.append(node, naga::Span::UNDEFINED));
    }

    pub fn matrix_zero(&mut self, ty: Type) -> Expr {
        let ty = self.b.value_type(ty);
        self.b.declare(Expression::ZeroValue(ty))
    }

    pub fn matrix_mul_add(&mut self, a: Operand, b: Operand, c: Operand) -> Expr {
        let [(a, left), (b, right), (c, sum)] = [a, b, c].map(|operand| self.matrix(operand));
        let (m, n, k) = (left.rows.into(), right.columns.into(), left.columns.into());
        let shape = MatrixShape::new([m, n, k], left.half, sum.half);
        if !self.interface.matrix_shapes.contains(&shape) {
            self.interface.matrix_shapes.push(shape);
        }
        self.b.emit(Expression::CooperativeMultiplyAdd { a, b, c })
    }

    pub fn matrix_load(&mut self, ty: MatrixType, from: &MatrixPlace<'_>) -> Expr {
        let ((columns, rows, role), data) = (naga_matrix(ty), self.matrix_data(ty, from));
        self.b.emit(Expression::CooperativeLoad { columns, rows, role, data })
    }

    pub fn matrix_store(&mut self, value: Operand, to: &MatrixPlace<'_>) {
        let (target, ty) = self.matrix(value);
        let data = self.matrix_data(ty, to);
        self.b.push(Statement::CooperativeStore { target, data });
    }

    fn matrix_data(&mut self, ty: MatrixType, matrix: &MatrixPlace<'_>) -> naga::CooperativeData {
        let scalar_bytes = if ty.half { 2 } else { 4 };
        let mut place = self.place(matrix.address, scalar_bytes);
        let (pointer, stride) = (place.element(&mut self.b, 0), self.operand(matrix.stride));
        // The stride counts what the pointer points to.
        let stride = self.b.shift_right(stride, (place.storage.element.bytes() / scalar_bytes).ilog2());
        naga::CooperativeData { pointer, stride: self.b.expr(stride), row_major: matrix.row_major }
    }
}
