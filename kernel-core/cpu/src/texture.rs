//! Loads, samples and stores of textures, whose formats and filters are the caller's business.
//!
//! A launch never reads a texel that it may write. So the only race is between two stores, and a second run needs
//! nothing restored.

use crate::machine::{Machine, Stop};
use crate::program::Register;
use crate::race::Touch;
use crate::workgroup::Workgroup;
use crate::{Access, AccessKind, FaultKind, Location};
use kernel_ir::{LocationId, TextureOp};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// One of a launch's textures. A texel is the bits of four channels, and every position is in range.
///
/// For a texture of two dimensions, the third coordinate is zero.
pub trait Texture: Sync {
    /// The kernel's name for it.
    fn name(&self) -> &str;
    /// The texel at a position of a mip level.
    fn load(&self, at: [u32; 3], level: u32) -> [u32; 4];
    /// The filtered colour at any position and level.
    fn sample(&self, at: [f32; 3], level: f32) -> [u32; 4];
    /// Writes a texel of its only level.
    fn store(&self, at: [u32; 3], texel: [u32; 4]);
}

/// By texture and position, the latest store. Whatever races with an earlier one races with that one too.
pub(crate) type Stores = FxHashMap<(u32, [u32; 3]), (Touch, LocationId)>;

impl Workgroup {
    pub fn texture(
        &mut self,
        machine: &mut Machine<'_>,
        results: &[Register],
        op: TextureOp,
        operands: &[Register],
    ) -> Result<(), Stop> {
        let dimensions = op.dimensions(operands.len());
        for lane in self.active.span().filter(|&lane| self.active.mask().contains(lane)) {
            let word = |position: usize| self.registers.get(operands[position], lane).bits as u32;
            let (texture, rest) =
                (machine.textures[word(0) as usize], |position: usize| word(1 + dimensions + position));
            let at = [word(1), word(2), if dimensions == 3 { word(3) } else { 0 }];
            let texel = match op {
                TextureOp::Load => texture.load(at, rest(0)),
                TextureOp::Sample => texture.sample(at.map(f32::from_bits), f32::from_bits(rest(0))),
                TextureOp::Store => {
                    self.track_store(machine, lane, word(0), at, dimensions)?;
                    let texel = [0, 1, 2, 3].map(rest);
                    texture.store(at, texel);
                    machine.texel_hash = FxBuildHasher.hash_one((machine.texel_hash, word(0), at, texel));
                    continue;
                }
            };
            results.iter().zip(texel).for_each(|(&result, bits)| self.registers.set(result, lane, bits.into()));
        }
        Ok(())
    }

    fn track_store(
        &self,
        machine: &mut Machine<'_>,
        lane: usize,
        texture: u32,
        at: [u32; 3],
        dimensions: usize,
    ) -> Result<(), Stop> {
        let (kind, location) = (AccessKind::TexelWrite, self.location(machine));
        let touch = Touch { kind, workgroup: self.number, epoch: self.epoch, lane };
        let before = machine.texel_stores.as_mut().and_then(|stores| stores.insert((texture, at), (touch, location)));
        let Some((other, location)) = before.filter(|(before, _)| before.races_with(&touch)) else { return Ok(()) };
        let element = format!("{}{:?}", machine.textures[texture as usize].name(), &at[..dimensions]);
        let location = Location::new(&machine.program.kernel, location);
        let earlier = Access { kind, location, invocation: machine.invocation(other.workgroup, other.lane) };
        Err(self.stop(machine, lane, FaultKind::Race { element, access: kind, earlier }))
    }
}
