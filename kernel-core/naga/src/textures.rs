//! Loads, samples and stores of the launch's textures.

use crate::Resource;
use crate::builder::{Expr, Nest, Value, naga_scalar};
use crate::emitter::Emitter;
use crate::formats::storage_format;
use crate::inputs::identifier;
use kernel_ir::abi::TextureAccess;
use kernel_ir::{Operand, Scalar, TextureOp};
use naga::{AddressSpace, ImageClass, ImageDimension, SampleLevel, StorageAccess, TypeInner};

impl Emitter<'_> {
    /// Gives the four channels of a load or a sample, which are of type `channel`.
    pub fn texture(&mut self, op: TextureOp, channel: Scalar, operands: &[Operand]) -> Vec<Value> {
        let suits = |number: &usize| {
            let texture = &self.target.layout.textures[*number];
            (texture.channel, texture.dimensions) == (channel, op.dimensions(operands.len()))
                && matches!(texture.access, TextureAccess::Write(_)) == (op == TextureOp::Store)
        };
        let candidates: Vec<_> = (0..self.target.layout.textures.len()).filter(suits).collect();
        let parameter = if let Operand::Value(id) = operands[0] { self.parameters.get(&id) } else { None };
        let is_named =
            |&number: &usize| parameter.is_some_and(|id| id.index() == self.target.layout.textures[number].parameter);
        let named = candidates.iter().copied().find(is_named);
        let values = self.operands(&operands[1..]);
        if let Some(number) = named {
            return self.access_texture(number, op, &values);
        }
        // The kernel chooses its texture as it runs, which a shader can only do by branching.
        let count = if op == TextureOp::Store { 0 } else { 4 };
        let channels: Vec<_> = (0..count).map(|_| self.b.local("channel", channel)).collect();
        let chosen = self.operand(operands[0]);
        for number in candidates {
            let is_chosen = self.b.equal(chosen, number as u32);
            self.when(is_chosen, |this| {
                let results = this.access_texture(number, op, &values);
                channels.iter().zip(results).for_each(|(&channel, result)| this.b.set(channel, result));
            });
        }
        channels.into_iter().map(|channel| self.b.get(channel)).collect()
    }

    fn access_texture(&mut self, number: usize, op: TextureOp, values: &[Value]) -> Vec<Value> {
        let texture = self.target.layout.textures[number];
        let image = self.texture_global(Resource::Texture(number), number);
        let (mut at, rest) = (values[..texture.dimensions].to_vec(), &values[texture.dimensions..]);
        if op == TextureOp::Store {
            at[0] = self.hide_common_position(at[0]);
        }
        let coordinate = self.b.vector(&at);
        let texel = match op {
            TextureOp::Load => {
                let level = Some(self.b.expr(rest[0]));
                naga::Expression::ImageLoad { image, coordinate, array_index: None, sample: None, level }
            }
            TextureOp::Sample => naga::Expression::ImageSample {
                image,
                sampler: self.texture_global(Resource::Sampler(number), number),
                gather: None,
                coordinate,
                array_index: None,
                offset: None,
                level: SampleLevel::Exact(self.b.expr(rest[0])),
                depth_ref: None,
                clamp_to_edge: false,
            },
            TextureOp::Store => {
                let value = self.b.vector(rest);
                self.b.push(naga::Statement::ImageStore { image, coordinate, array_index: None, value });
                return Vec::new();
            }
        };
        let texel = self.b.emit(texel);
        if texture.access == TextureAccess::ReadDepth {
            // Devices differ in the other channels of a depth.
            return vec![self.b.lane(texel, 0, Scalar::F32), 0f32.into(), 0f32.into(), 1f32.into()];
        }
        (0..4).map(|lane| self.b.lane(texel, lane, texture.channel)).collect()
    }

    /// A texture or its sampler, which is bound on first use.
    fn texture_global(&mut self, resource: Resource, number: usize) -> Expr {
        if let Some(&(_, global)) = self.texture_globals.iter().find(|(known, _)| *known == resource) {
            return self.b.declare(naga::Expression::GlobalVariable(global));
        }
        let texture = self.target.layout.textures[number];
        let mut name = identifier(texture.name(self.kernel));
        let inner = if resource == Resource::Sampler(number) {
            name.push_str("_sampler");
            TypeInner::Sampler { comparison: false }
        } else {
            let class = match texture.access {
                TextureAccess::Write(format) => {
                    ImageClass::Storage { format: storage_format(format), access: StorageAccess::STORE }
                }
                _ => ImageClass::Sampled { kind: naga_scalar(texture.channel).kind, multi: false },
            };
            let dim = if texture.dimensions == 3 { ImageDimension::D3 } else { ImageDimension::D2 };
            TypeInner::Image { dim, arrayed: false, class }
        };
        let ty = self.b.ty(inner);
        let (handle, global) = self.b.global(&name, AddressSpace::Handle, ty);
        self.bind(handle, resource);
        self.texture_globals.push((resource, handle));
        global
    }
}
