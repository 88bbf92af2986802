use kernel_core::prelude::*;

#[device]
pub enum State {
    Waiting,
    Done,
}

#[kernel(workgroup_size = 64)]
fn example(states: &mut [State]) {
    states[global_id().x] = State::Done;
}

fn main() {
    let mut states = Device::cpu().encode(&[State::Waiting]).unwrap();
    _ = example(&mut states);
}
