//! What a pipeline is made from, apart from its device.

use super::LaunchLayout;
use crate::tile::TileSettings;
use crate::{Kernel, Specialization};
use serde::{Deserialize, Serialize};

/// All that a launch says about its code. It lets a tool compile the launch for a device that is not at hand.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recipe {
    /// The kernel as the macro embedded it.
    pub kernel: Kernel,
    /// The launch's grid, buffers and textures.
    pub layout: LaunchLayout,
    specialized_values: Vec<u64>,
    debug_assertions: bool,
}

impl Recipe {
    /// Leaves out the part of `specialization` that comes from the device.
    pub fn new(kernel: Kernel, specialization: Specialization, layout: LaunchLayout) -> Self {
        let Specialization { values, debug_assertions, .. } = specialization;
        Self { kernel, layout, specialized_values: values, debug_assertions }
    }

    /// The launch's part of the specialisation. The caller adds what its device has.
    pub fn specialization(&self) -> Specialization {
        let values = self.specialized_values.clone();
        let tiles = TileSettings {
            aligned_views: self.layout.views.iter().map(|view| view.aligned).collect(),
            resident_workgroups: self.layout.resident_workgroups,
            ..TileSettings::default()
        };
        Specialization { values, debug_assertions: self.debug_assertions, tiles, ..Specialization::default() }
    }

    /// The contents of a `.recipe` file. Only the same version of this crate can read them.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_allocvec(self).expect("a recipe is plain data")
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, postcard::Error> {
        postcard::from_bytes(bytes)
    }
}
