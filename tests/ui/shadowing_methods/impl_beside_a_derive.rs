use kernel_core::prelude::*;

#[device]
struct Meters;

#[device]
#[derive(Default)]
struct Length<Unit>(u32, core::marker::PhantomData<Unit>);

impl Default for Length<Meters> {
    fn default() -> Self {
        Self(1, core::marker::PhantomData)
    }
}

#[kernel(workgroup_size = 1)]
fn run(output: &mut [u32]) {
    output[0] = Length::<Meters>::default().0;
}

fn main() {}
