use kernel_core::prelude::*;

pub struct Settings(pub String);

/// While this waits for the module's macros, rustc cannot tell that `Settings` has none.
#[device]
pub fn beside_a_host_type(x: u32) -> u32 {
    super::titles::step(x)
}
