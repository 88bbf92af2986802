//! Constant arrays that are indexed at run time, which a device holds in a buffer.

use crate::differential::Record;
use kernel_core::prelude::*;
use kernel_core::{CpuOptions, wgpu};
use kernel_workspace::{devices, legal_executor};

agree!(integers: of_every_kind);

#[device]
mod constants {
    pub const fn squares<const N: usize>() -> [u32; N] {
        let (mut table, mut i) = ([0; N], 0);
        while i < N {
            table[i] = (i as u32).wrapping_mul(i as u32) ^ 0x8000_0001;
            i += 1;
        }
        table
    }

    pub const SHORT: [u32; 100] = squares();
    /// This is too large for a local array, or for an exported shader.
    pub static LONG: [u32; 40_000] = squares();
    pub const TEXT: &[u8] = b"Each of these bytes is read from a buffer, whose length is not a whole number of words.";
    pub const ROWS: [[i16; 3]; 12] = [[-1, 2, -300]; 12];
    pub const MIXED: [(bool, Option<f32>, i8); 7] = {
        let mut table = [(false, None, -1); 7];
        table[2] = (true, Some(1.5), -128);
        table[6] = (false, Some(-0.0), 7);
        table
    };
    pub struct Beside {
        pub step: &'static u32,
        pub table: [u32; 5000],
    }
    pub const BESIDE: Beside = Beside { step: &3, table: squares() };
    pub const WIDE: [u64; 9] = [1 << 40, 2, u64::MAX, 4, 5 << 32, 6, 7, 8, 9 << 60];
}

#[device]
fn of_every_kind(a: u32, b: u32, out: &mut Record) {
    let (i, j) = (a as usize, b as usize);
    out.put([constants::SHORT[i % 100], constants::SHORT[j % 100], constants::SHORT[7]]);
    out.put(constants::TEXT.get(i % 128));
    out.put(constants::ROWS[i % 12][j % 3]);
    let (flag, float, byte) = constants::MIXED[i % 7];
    out.put((flag, (float, byte)));
    out.put(constants::WIDE[j % 9]);
    out.put(constants::BESIDE.table[i % 1000 * *constants::BESIDE.step as usize]);
    out.put(constants::SHORT[j % 90..].iter().take(5).fold(0, |sum, x| sum ^ x));
    out.put(if a % 2 == 0 { &constants::SHORT[..] } else { &[1, 2, 3][..] }[j % 3]);
    let mut copy = constants::SHORT;
    copy[i % 100] = b;
    out.put(copy[j % 100] + constants::SHORT[i % 100]);
}

#[kernel(workgroup_size = 64)]
fn look_up(places: &mut [u32]) {
    if let Some(place) = places.get_mut(global_id().x) {
        *place = constants::LONG[*place as usize];
    }
}

#[test]
fn a_long_table_is_there_for_every_kind_of_launch() {
    let places = [0, 1, 20_000, 39_999];
    let expected = places.map(|place| constants::LONG[place as usize]);
    // Each kind is the first launch on its device.
    for kind in 0..4 {
        for device in devices().into_iter().chain([legal_executor()]) {
            let (mut data, grid) = (device.upload(&places).unwrap(), Grid::covering(4));
            let count = device.upload(&[4]).unwrap();
            match kind {
                0 => device.dispatch(grid, look_up(&mut data)),
                1 => device.dispatch_indirect(IndirectGrid::covering(&count), look_up(&mut data)),
                2 => device.capture(|graph| graph.dispatch(grid, look_up(&mut data))).and_then(|graph| graph.replay()),
                _ => {
                    let undone = device.all_or_nothing(|work| {
                        work.dispatch(grid, look_up(&mut data)).and_then(|()| work.write(&mut data, &[]))
                    });
                    assert!(undone.is_err());
                    device.dispatch(grid, look_up(&mut data))
                }
            }
            .unwrap();
            assert_eq!(data.to_vec().unwrap(), expected, "in kind {kind} on {device}");
        }
    }
}

#[test]
fn an_index_past_the_end_panics() {
    for device in devices() {
        let mut data = device.upload(&[40_000]).unwrap();
        let outcome = device.dispatch(Grid::covering(1), look_up(&mut data)).and_then(|()| data.to_vec());
        assert!(outcome.unwrap_err().to_string().contains("the len of the array is 40000"));
    }
}

#[kernel(workgroup_size = 1)]
fn with_two_buffers(input: &[u32], output: &mut [u32]) {
    output[0] = constants::SHORT[input[0] as usize] + u32::from(constants::TEXT[input[1] as usize]);
}

#[test]
fn a_device_with_no_binding_to_spare_builds_its_tables() {
    let limits = wgpu::Limits { max_storage_buffers_per_shader_stage: 3, ..Default::default() };
    let device = Device::cpu_with(CpuOptions::default().limits(limits)).unwrap();
    let mut output = device.zeros(1).unwrap();
    device.dispatch(Grid::workgroups(1), with_two_buffers(&device.upload(&[99, 86]).unwrap(), &mut output)).unwrap();
    assert_eq!(output.to_vec().unwrap(), [constants::SHORT[99] + u32::from(b'.')]);
}

#[test]
#[cfg(feature = "export")]
fn an_export_holds_its_tables_if_they_are_small() {
    use kernel_core::export::Language;
    let (input, mut output) = (Device::cpu().zeros(2).unwrap(), Device::cpu().zeros(1).unwrap());
    let export = with_two_buffers(&input, &mut output).export(Language::Wgsl).unwrap();
    assert!(export.bindings.iter().all(|binding| binding.name != "table"));
    assert!(export.text().unwrap().contains(&constants::SHORT[99].to_string()));
    assert!(look_up(&mut output).export(Language::Wgsl).unwrap_err().to_string().contains("pass them as buffers"));
}
