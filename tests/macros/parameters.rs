//! The host side of each kind of parameter.

use crate::assert_writes;
use kernel_core::prelude::*;

#[device]
#[derive(Clone, Copy)]
enum Step {
    Keep,
    Add(u8, bool),
    Scale { by: f32 },
}

#[device]
#[derive(Clone, Copy)]
struct Plan {
    steps: [Step; 3],
    last: Option<(usize, i16)>,
}

#[kernel(workgroup_size = 1)]
#[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss, clippy::cast_precision_loss)]
fn follow(Plan { steps, last }: Plan, output: &mut [u32]) {
    for (cell, step) in output.iter_mut().zip(steps) {
        *cell = match step {
            Step::Keep => 1,
            Step::Add(amount, twice) => u32::from(amount) << u32::from(twice),
            Step::Scale { by } => (by * 10.0) as u32,
        };
    }
    if let Some((index, value)) = last {
        output[index] = value as u32;
    }
}

#[test]
fn values_cross_field_by_field() {
    let plan = Plan { steps: [Step::Scale { by: 2.5 }, Step::Keep, Step::Add(200, true)], last: Some((3, -2)) };
    assert_writes(&[25, 1, 400, u32::MAX - 1], |output| follow(plan, output));
}

#[device]
struct Log<'a, T> {
    entries: &'a mut [T],
    len: &'a AtomicU32,
}

#[device]
struct Job<'a, 'b> {
    log: Log<'a, u32>,
    input: &'b [[u32; 2]],
    scale: u32,
}

#[kernel(workgroup_size = 2)]
fn record(job: Job) {
    let _ = job.log.len.fetch_add(1, Relaxed);
    let [a, b] = job.input[local_index()];
    job.log.entries[local_index()] = (a + b) * job.scale;
}

#[test]
fn a_struct_of_slices_is_one_argument() {
    for device in kernel_workspace::devices() {
        let input = device.upload(&[[1, 2], [3, 4]]).unwrap();
        let (mut entries, mut len) = (device.zeros(2).unwrap(), device.zeros(1).unwrap());
        let log = LogHost { entries: entries.slice_mut(..), len: len.slice_mut(..) };
        device.dispatch(Grid::workgroups(1), record(JobHost { log, input: input.slice(..), scale: 10 })).unwrap();
        assert_eq!((entries.to_vec().unwrap(), len.to_vec().unwrap()), (vec![30, 70], vec![2]));
    }
}

#[device]
struct Journal<'a, T> {
    log: Log<'a, T>,
    note: &'a T,
}

#[kernel(workgroup_size = 1, instances(<i32>))]
fn append<T: Copy>(journal: Journal<'_, T>) {
    journal.log.entries[journal.log.len.fetch_add(1, Relaxed) as usize] = *journal.note;
}

#[test]
fn a_struct_of_slices_may_be_generic() {
    let device = Device::cpu();
    let (note, mut entries, mut len) =
        (device.upload(&[-7]).unwrap(), device.zeros(1).unwrap(), device.zeros(1).unwrap());
    let log = LogHost { entries: entries.slice_mut(..), len: len.slice_mut(..) };
    device.dispatch(Grid::workgroups(1), append::<i32>(JournalHost { log, note: note.slice(..) })).unwrap();
    assert_eq!(entries.to_vec().unwrap(), [-7]);
}

#[device]
#[repr(C)]
struct Bin {
    count: AtomicU32,
    weight: u32,
}

#[kernel(workgroup_size = 6)]
fn weigh(bins: &[Bin]) {
    let bin = &bins[local_index() % 2];
    let _ = bin.count.fetch_add(bin.weight, Relaxed);
}

#[test]
fn a_buffer_holds_structs_with_atomic_fields() {
    for device in kernel_workspace::devices() {
        let mut bins = device.upload(&[BinHost { count: 1, weight: 2 }, BinHost { count: 0, weight: 5 }]).unwrap();
        device.dispatch(Grid::workgroups(1), weigh(&mut bins)).unwrap();
        let bins: Vec<_> = bins.to_vec().unwrap().iter().map(|bin| (bin.count, bin.weight)).collect();
        assert_eq!(bins, [(7, 2), (15, 5)]);
    }
}

#[device]
struct Field<'a, T> {
    cells: &'a [T],
    width: usize,
}

#[device]
#[repr(C)]
struct Bins<const N: usize> {
    counts: [AtomicU32; N],
    total: AtomicF32,
}

#[kernel(workgroup_size = 4)]
fn deposit(weights: Field<f32>, sums: Field<AtomicF32>, bins: &Bins<2>) {
    _ = sums.cells[sums.width].fetch_add(weights.cells[weights.width], Relaxed);
    _ = bins.counts[local_index() / 3].fetch_add(1, Relaxed);
    _ = bins.total.fetch_add(0.5, Relaxed);
}

#[test]
fn generic_structs_hold_atomics() {
    for device in kernel_workspace::devices() {
        let (weights, mut sums) = (device.upload(&[1.5]).unwrap(), device.zeros(2).unwrap());
        let mut bins = device.zeros::<BinsHost<2>>(1).unwrap();
        let fields =
            (FieldHost { cells: weights.slice(..), width: 0 }, FieldHost { cells: sums.slice_mut(..), width: 1 });
        device.dispatch(Grid::workgroups(1), deposit(fields.0, fields.1, &mut bins)).unwrap();
        let BinsHost { counts, total } = bins.to_vec().unwrap()[0];
        assert_eq!((sums.to_vec().unwrap(), counts, total), (vec![0.0, 6.0], [3, 1], 2.0));
    }
}
