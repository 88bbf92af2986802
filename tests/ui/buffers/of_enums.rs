use kernel_core::prelude::*;

#[device]
#[derive(Clone, Copy)]
pub enum State {
    Waiting,
    Done,
}

#[kernel(workgroup_size = 64)]
fn example(states: &mut [State]) {
    states[global_id().x] = State::Done;
}

fn main() {}
