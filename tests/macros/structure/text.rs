use kernel_core::prelude::*;

#[device]
pub mod titles {
    use crate::structure::settings::Settings;

    pub fn step(x: u32) -> u32 {
        x + 1
    }

    pub fn len(settings: &Settings) -> usize {
        settings.0.len()
    }
}
