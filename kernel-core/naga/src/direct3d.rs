//! Workarounds for DirectX's two compilers. `.ci/direct3d` shows whether they are enough.
//!
//! FXC refuses a shader over what it takes for a bad index or a race, even in code that never runs and even where
//! every invocation writes the same value. So its addresses get a zero added that it cannot see through.

use crate::Dialect;
use crate::access::Place;
use crate::builder::{Builder, Expr, Value};
use crate::emitter::Emitter;
use kernel_ir::abi::{FieldSource, LaunchLayout, Target, TargetError};
use naga::{ArraySize, Expression, Literal, TypeInner};

/// FXC has 4,096 registers for all of an invocation's values, and each element of a local array takes one. Its time
/// also grows with the square of an array's length, to some seconds at this limit.
const MAX_LOCAL_ELEMENTS: u32 = 3072;

/// The least of the DX12 devices whose shaders go to FXC, as they do unless wgpu finds DXC's library.
pub fn fxc_target(layout: LaunchLayout) -> Target {
    // Like a browser, FXC refuses a barrier that depends on a value from writable memory (X3663, X4026).
    Target { for_fxc: true, verifies_uniformity: true, ..Dialect::Hlsl.target(layout) }
}

impl Emitter<'_> {
    /// Hides the least value of an index into a sized array. In a branch that never runs it may be past the end (X3504).
    pub fn hide_index_range(&mut self, place: &mut Place) {
        if self.target.for_fxc && place.storage.len.is_some() && place.dynamic.bits().is_none() {
            let zero = self.field(FieldSource::Zero);
            place.start = self.b.add(place.start, zero);
        }
    }

    /// Hides that all invocations may write to one element (X3694, X3695).
    pub fn hide_common_element(&mut self, place: &mut Place) {
        if !place.private {
            place.start = self.hide_common_position(place.start);
        }
    }

    /// The same `U32`, for a position that all invocations may write to.
    pub fn hide_common_position(&mut self, position: Value) -> Value {
        if !self.target.for_fxc {
            return position;
        }
        let (zero, invocation) = (self.field(FieldSource::Zero), self.local_index());
        let varying_zero = self.b.and(zero, invocation);
        self.b.add(position, varying_zero)
    }

    /// Refuses at once what FXC would refuse only after a long time.
    pub fn check_fxc_registers(&self) -> Result<(), TargetError> {
        if !self.target.for_fxc {
            return Ok(());
        }
        let len = |(_, local): (_, &naga::LocalVariable)| match self.b.module.types[local.ty].inner {
            TypeInner::Array { size: ArraySize::Constant(len), .. } => u64::from(len.get()),
            _ => 0,
        };
        let elements: u64 = self.b.function.local_variables.iter().map(len).sum();
        if elements <= MAX_LOCAL_ELEMENTS.into() {
            return Ok(());
        }
        Err(TargetError::Unsupported(format!(
            "its local arrays take {} bytes, and FXC, the shader compiler that comes with Windows, has room for {}: \
             use a buffer, or put DXC's `dxcompiler.dll` beside the program",
            4 * elements,
            4 * MAX_LOCAL_ELEMENTS
        )))
    }
}

impl Builder {
    /// An `f32` constant in HLSL. naga's literal has no suffix, so DXC reads it as a double, and computes in doubles
    /// until it meets a typed operand. A device without doubles then refuses the shader.
    pub fn hlsl_float(&mut self, value: f32) -> Expr {
        if format!("{value:?}").parse::<f64>().is_ok_and(|double| double as f32 == value) {
            let expr = self.declare(Expression::Literal(Literal::F32(value)));
            return self.emit(Self::conversion(expr, naga::Scalar::F32));
        }
        // Rounding the digits twice would give another float, as it does for 7.038531e-26.
        let bits = self.expr(value.to_bits());
        let bitcast = self.reinterpretation(bits, naga::Scalar::F32);
        self.emit(bitcast)
    }
}
