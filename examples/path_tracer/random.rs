//! Random numbers that are the same on every device.

use kernel_core::device;
use kernel_core::glam::Vec3;

/// The PCG generator RXS-M-XS, with 32 bits of state.
#[device]
pub struct Random(u32);

#[device]
impl Random {
    pub fn new(keys: [u32; 3]) -> Self {
        keys.into_iter().fold(Self(0), |random, key| Self(Self(random.0 ^ key).word()))
    }

    fn word(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        let word = ((self.0 >> ((self.0 >> 28) + 4)) ^ self.0).wrapping_mul(277_803_737);
        (word >> 22) ^ word
    }

    /// A number from 0 up to 1.
    pub fn fraction(&mut self) -> f32 {
        (self.word() >> 8) as f32 * (1.0 / 16_777_216.0)
    }

    /// A vector of length 1, with every direction as likely.
    pub fn direction(&mut self) -> Vec3 {
        loop {
            let point = 2.0 * Vec3::new(self.fraction(), self.fraction(), self.fraction()) - 1.0;
            if (1e-6..=1.0).contains(&point.length_squared()) {
                return point.normalize();
            }
        }
    }
}
