//! Saturation of integer texels. Devices differ in what they store of an integer that is too large for its format.

use crate::abi::{TexelFormat, TextureAccess, TextureTarget};
use crate::{BinaryOp, Builder, Kernel, Op, Operand, Scalar, TextureOp};

/// Clamps each stored channel to the range of its texture's format.
pub(super) fn saturate_texels(kernel: &mut Kernel, textures: &[TextureTarget]) {
    let narrow = |(texture, number): (&TextureTarget, u32)| match texture.access {
        TextureAccess::Write(format) => Some((number, texture.channel, integer_bits(format)?)),
        _ => None,
    };
    let narrow: Vec<_> = textures.iter().zip(0..).filter_map(narrow).collect();
    if narrow.is_empty() {
        return;
    }
    kernel.rewrite(|b, mut statement| {
        if let Op::Texture { op: TextureOp::Store, operands, .. } = &mut statement.op {
            let red = operands.len() - 4;
            let (chosen, channel) = (operands[0], b.scalar(operands[red]));
            // A kernel may choose its texture as it runs.
            for &(number, _, bits) in narrow.iter().filter(|(_, of_texture, _)| *of_texture == channel) {
                let is_chosen = b.binary(BinaryOp::Equal, chosen, number);
                for (value, bits) in operands[red..].iter_mut().zip(bits) {
                    let clamped = clamp(b, *value, bits);
                    *value = b.select(is_chosen, clamped, *value);
                }
            }
        }
        b.keep(statement);
    });
}

fn clamp(b: &mut Builder, value: Operand, bits: u32) -> Operand {
    if b.scalar(value) == Scalar::U32 {
        return b.binary(BinaryOp::Min, value, (1u32 << bits) - 1);
    }
    let below_top = b.binary(BinaryOp::Min, value, (1i32 << (bits - 1)) - 1);
    b.binary(BinaryOp::Max, below_top, -1i32 << (bits - 1))
}

/// The width of each channel, for a format of integers that are narrower than a kernel's.
fn integer_bits(format: TexelFormat) -> Option<[u32; 4]> {
    use TexelFormat::*;
    match format {
        R8Uint | R8Sint | Rg8Uint | Rg8Sint | Rgba8Uint | Rgba8Sint => Some([8; 4]),
        R16Uint | R16Sint | Rg16Uint | Rg16Sint | Rgba16Uint | Rgba16Sint => Some([16; 4]),
        Rgb10a2Uint => Some([10, 10, 10, 2]),
        _ => None,
    }
}
