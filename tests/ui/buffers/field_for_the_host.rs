use kernel_core::prelude::*;

#[device]
mod scene {
    pub struct Named {
        pub name: String,
    }
}

fn main() {
    _ = Device::cpu().encode(&[scene::Named { name: String::new() }]);
}
