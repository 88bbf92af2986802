//! Loads and samples through texture objects, and stores through surface objects.

use crate::Argument;
use crate::code::{Code, Only, Value, Vector, instruction, type_name};
use crate::emitter::Emitter;
use kernel_ir::abi::{TexelFormat, TextureAccess};
use kernel_ir::{Scalar, TextureOp};

/// How a format keeps each channel.
#[derive(Clone, Copy)]
enum Encoding {
    /// The low bytes of the value. Legal IR has clamped an integer to them.
    Bits,
    Half,
    /// A whole number of steps in this range, whose top stands for 1.
    Normalized(i32, i32),
}

/// The channels, the bytes of each and their encoding, for the formats that `Device::image` makes.
fn layout(format: TexelFormat) -> Option<(usize, u32, Encoding)> {
    use TexelFormat::*;
    Some(match format {
        Rgba8Unorm => (4, 1, Encoding::Normalized(0, 255)),
        Rgba8Snorm => (4, 1, Encoding::Normalized(-127, 127)),
        Rgba8Uint | Rgba8Sint => (4, 1, Encoding::Bits),
        Rgba16Float => (4, 2, Encoding::Half),
        Rgba16Uint | Rgba16Sint => (4, 2, Encoding::Bits),
        R32Float | R32Uint | R32Sint => (1, 4, Encoding::Bits),
        Rg32Float | Rg32Uint | Rg32Sint => (2, 4, Encoding::Bits),
        Rgba32Float | Rgba32Uint | Rgba32Sint => (4, 4, Encoding::Bits),
        _ => return None,
    })
}

/// The registers of a position. PTX takes three coordinates as four, of which it ignores the last.
fn coordinates(code: &mut Code, at: &[Value]) -> Vec<Value> {
    let mut registers: Vec<_> = at.iter().map(|&coordinate| code.in_register(coordinate)).collect();
    registers.extend(registers.get(2).copied());
    registers
}

impl Emitter<'_> {
    /// The four channels of a load or a sample. `operands` are the texture's number, the coordinates and a level.
    pub fn read_texel(&mut self, op: TextureOp, channel: Scalar, operands: &[Value]) -> Vec<Value> {
        let dimensions = op.dimensions(operands.len());
        let readable = self.textures_of(channel, dimensions, |access| !matches!(access, TextureAccess::Write(_)));
        if readable.is_empty() {
            // The code is in a branch for an `Option` that the launch has left empty.
            return vec![Value::zero(channel); 4];
        }
        let [object, first_level, channels] = [Argument::Texture, Argument::FirstLevel, Argument::Channels]
            .map(|argument| self.argument_of_chosen(operands[0], &readable, argument));
        let code = &mut self.code;
        let (coordinate, first_level) = match op {
            TextureOp::Sample => ("f32", code.compute(Scalar::F32, "cvt.rn.f32.u32", &[first_level])),
            _ => ("s32", first_level),
        };
        // The object spans the whole texture, and clamps a sample's level to those of the image.
        let level = code.typed("add", &[first_level, operands[1 + dimensions]]);
        let (at, texel) = (coordinates(code, &operands[1..=dimensions]), [(); 4].map(|()| code.register(channel)));
        let (ty, to, at) = (type_name(channel), Vector(&texel), Vector(&at));
        instruction!(code, "tex.level.{dimensions}d.v4.{ty}.{coordinate} {to}, [{object}, {at}], {level}");

        // CUDA does not say what the channels that a format lacks are read as.
        let one = if channel == Scalar::F32 { 1f32.into() } else { Value::from(1u32).cast(channel) };
        let missing = (1u32..).zip([Value::zero(channel), Value::zero(channel), one]);
        let rest = missing.zip(&texel[1..]).map(|((position, missing), &read)| {
            let exists = code.compare("gt", channels, position.into());
            code.select(exists, read, missing)
        });
        std::iter::once(texel[0]).chain(rest).collect()
    }

    /// `operands` are the texture's number, the coordinates and four channels.
    pub fn store_texel(&mut self, operands: &[Value]) {
        let dimensions = TextureOp::Store.dimensions(operands.len());
        let (chosen, texel) = (operands[0], &operands[1 + dimensions..]);
        let writable = self.textures_of(texel[0].ty(), dimensions, |access| matches!(access, TextureAccess::Write(_)));
        for &number in &writable {
            let TextureAccess::Write(format) = self.target.layout.textures[number].access else { unreachable!() };
            let Some((channels, bytes, encoding)) = layout(format) else {
                return self.refuse(format!("CUDA cannot write a texture of format {format:?}"));
            };
            let parts: Vec<_> = texel[..channels].iter().map(|&channel| self.encode(channel, encoding)).collect();
            let words: Vec<_> = parts.chunks(4 / bytes as usize).map(|parts| self.pack(parts, bytes)).collect();
            let (object, code) = (self.argument(Argument::Texture(number)), &mut self.code);
            let is_chosen =
                if writable.len() == 1 { true.into() } else { code.compare("eq", chosen, (number as u32).into()) };
            // A surface counts x in bytes.
            let x = code.typed("mul.lo", &[operands[1], (channels as u32 * bytes).into()]);
            let at = coordinates(code, &[&[x], &operands[2..=dimensions]].concat());
            let width = ["", "v2.", "v4."][words.len() / 2];
            let (only, at, words) = (Only(is_chosen), Vector(&at), Vector(&words));
            instruction!(code, "{only}sust.b.{dimensions}d.{width}b32.zero [{object}, {at}], {words}");
        }
    }

    /// The numbers of the launch's textures that an access could mean.
    fn textures_of(&self, channel: Scalar, dimensions: usize, allows: impl Fn(TextureAccess) -> bool) -> Vec<usize> {
        let textures = self.target.layout.textures.iter().enumerate();
        textures
            .filter(|(_, it)| (it.channel, it.dimensions) == (channel, dimensions) && allows(it.access))
            .map(|(number, _)| number)
            .collect()
    }

    /// An argument of the texture that a kernel has chosen as it runs.
    fn argument_of_chosen(&mut self, chosen: Value, candidates: &[usize], argument: fn(usize) -> Argument) -> Value {
        let first = self.argument(argument(candidates[0]));
        candidates[1..].iter().fold(first, |earlier, &number| {
            let (own, is_chosen) =
                (self.argument(argument(number)), self.code.compare("eq", chosen, (number as u32).into()));
            self.code.select(is_chosen, own, earlier)
        })
    }

    /// A word whose low bytes are what a format keeps of a channel.
    fn encode(&mut self, channel: Value, encoding: Encoding) -> Value {
        let code = &mut self.code;
        let encoded = match encoding {
            Encoding::Bits => channel,
            Encoding::Half => code.compute(Scalar::U32, "cvt.rn.f16.f32", &[channel]),
            Encoding::Normalized(least, most) => {
                // Clamping after the conversion lets it turn NaN into zero.
                let scaled = code.typed("mul.rn", &[channel, (most as f32).into()]);
                let steps = code.compute(Scalar::I32, "cvt.rni.s32.f32", &[scaled]);
                let below_top = code.typed("min", &[steps, most.into()]);
                code.typed("max", &[below_top, least.into()])
            }
        };
        encoded.cast(Scalar::U32)
    }
}
