//! Every pairing of the small expressions that drivers have rules for, on the values for which such rules are wrong.

use crate::{devices, special_values};
use kernel_core::prelude::*;

#[device]
const FORMS: usize = 27;
/// A multiple of four, so that results are stored as vectors. A software driver is slow to compile each store.
#[device]
const USES: usize = 16;

/// An expression whose sign, range or value a compiler may think that it knows.
#[device]
fn form(number: usize, x: f32, y: f32) -> f32 {
    match number {
        0 => x,
        1 => -x,
        2 => x.abs(),
        3 => -x.abs(),
        4 => x * x,
        5 => x.abs() + 1.0,
        6 => x.mul_add(x, y * y),
        7 => x * 0.0,
        8 => x + y,
        9 => x - y,
        10 => -(x * y),
        11 => x.floor(),
        12 => x - x.floor(),
        13 => x.clamp(0.0, 1.0),
        14 => x.max(0.0),
        15 => f32::from(u8::from(x < y)),
        16 => y,
        17 => y.abs(),
        18 => 0.0,
        19 => -0.0,
        20 => 1.0,
        21 => -1.0,
        22 => f32::INFINITY,
        23 => f32::NEG_INFINITY,
        24 => x.copysign(1.0),
        25 if x < 0.0 => -x,
        25 => x,
        _ => x.sqrt(),
    }
}

#[device]
fn uses(a: f32, b: f32) -> [f32; USES] {
    let truth = |condition: bool| f32::from(u8::from(condition));
    let choice = |condition: bool| if condition { a } else { b };
    let compared = [a < b, a <= b, a == b, a > b, a >= b];
    let ([t0, t1, t2, t3, t4], [c0, c1, c2, c3, c4]) = (compared.map(truth), compared.map(choice));
    [t0, t1, t2, t3, t4, c0, c1, c2, c3, c4, a + b, a - b, a * b, a.mul_add(b, 0.0), b - a, a * b + a]
}

#[kernel(workgroup_size = 64)]
fn pair_with_each(#[specialize] left: usize, inputs: &[[f32; 2]], outputs: &mut [[[f32; USES]; FORMS]]) {
    let i = global_id().x;
    if let Some(&[x, y]) = inputs.get(i) {
        for (right, output) in outputs[i].iter_mut().enumerate() {
            *output = uses(form(left, x, y), form(right, x, y));
        }
    }
}

#[test]
fn no_rule_of_a_drivers_changes_a_result() {
    let values = special_values();
    let inputs: Vec<_> = values.iter().flat_map(|&x| values.iter().map(move |&y| [x, y])).collect();
    let mut wrong = std::collections::BTreeMap::new();
    for (number, device) in devices().iter().enumerate() {
        let (buffer, mut outputs) = (device.upload(&inputs).unwrap(), device.zeros(inputs.len()).unwrap());
        for left in 0..FORMS {
            device.dispatch(Grid::covering(inputs.len()), pair_with_each(left, &buffer, &mut outputs)).unwrap();
            for (&[x, y], found) in inputs.iter().zip(outputs.to_vec().unwrap()) {
                for (right, found) in found.into_iter().enumerate() {
                    let wanted = uses(form(left, x, y), form(right, x, y));
                    // Rust lets `max` give either zero.
                    let is_open = x == 0.0 && [left, right].contains(&14);
                    for (k, (found, wanted)) in found.into_iter().zip(wanted).enumerate() {
                        if found.to_bits() != wanted.to_bits() && !(found.is_nan() && wanted.is_nan()) && !is_open {
                            wrong.entry([number, left, right, k]).or_insert([x, y, found, wanted]);
                        }
                    }
                }
            }
        }
    }
    let lines: Vec<_> = wrong.iter().map(|(case, values)| format!("{case:?} {values:?}")).collect();
    assert!(lines.is_empty(), "[device, left, right, use] [x, y, found, wanted]\n{}", lines.join("\n"));
}
