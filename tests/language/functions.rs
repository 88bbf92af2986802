//! Calls that stay calls: those of `#[inline(never)]` functions, and those that a very long kernel repeats.

use crate::differential::Record;
use helpers::*;
use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_workspace::devices;

agree!(integers: results_used_after_later_calls scalars_and_aggregates local_arrays nested_calls closures_and_methods);

#[device]
mod helpers {
    use crate::differential::{Record, float};

    #[inline(never)]
    pub fn blend(a: u32, b: u32) -> u32 {
        (a ^ b.rotate_left(7)).wrapping_mul(0x9e37_79b9)
    }

    #[inline(never)]
    pub fn as_float(bits: u32) -> f32 {
        let value = float(bits);
        if value.is_nan() { f32::NAN } else { value }
    }

    #[inline(never)]
    pub fn of_every_type(a: u32, is_odd: bool, small: i8) -> (bool, u64, i8, f32) {
        (!is_odd, u64::from(a) * 0x1_0003, small.wrapping_neg(), if is_odd { a as f32 } else { -0.0 })
    }

    #[inline(never)]
    pub fn first_factor(n: u32, attempts: &mut u32) -> Option<u32> {
        for factor in 2..n.min(40) {
            *attempts += 1;
            if n % factor == 0 {
                return Some(factor);
            }
        }
        None
    }

    #[inline(never)]
    pub fn only_sometimes(slot: &mut u32, value: u32) {
        if value % 3 == 0 {
            *slot = value;
        }
    }

    #[inline(never)]
    pub fn stir(table: &mut [u32], by: u32) -> u32 {
        let mut history = [0u8; 24];
        for step in 0..by % 7 {
            let at = blend(by, step) as usize % table.len();
            table[at] = table[at].wrapping_add(step);
            history[at % 24] += 1;
        }
        history[by as usize % 24].into()
    }

    #[inline(never)]
    pub fn put_both(out: &mut Record, a: u32, b: u32) {
        out.put(blend(a, b));
        out.put(blend(b, a));
    }

    #[inline(never)]
    pub fn twice<T>(mut step: impl FnMut(T) -> T, start: T) -> T {
        let once = step(start);
        step(once)
    }

    pub struct Generator(pub u32);

    pub trait Source {
        fn next(&mut self) -> u32;

        #[inline(never)]
        fn below(&mut self, limit: u32) -> u32 {
            self.next() % limit.max(1)
        }
    }

    impl Source for Generator {
        #[inline(never)]
        fn next(&mut self) -> u32 {
            self.0 = self.0.wrapping_mul(747_796_405).wrapping_add(1);
            self.0 >> 3
        }
    }
}

#[device]
fn scalars_and_aggregates(a: u32, b: u32, out: &mut Record) {
    out.put([blend(a, b), blend(b, 3), blend(1, 2), blend(a, a)]);
    for (value, small) in [(a, b as i8), (b, -128)] {
        let (flag, long, small, float) = of_every_type(value, value % 2 == 1, small);
        out.put(((flag, long), (small, float)));
    }
    let (mut attempts, mut kept) = (0, 7);
    out.put((first_factor(a, &mut attempts), first_factor(b, &mut attempts)));
    only_sometimes(&mut kept, a);
    only_sometimes(&mut attempts, b);
    out.put((attempts, kept));
}

/// In such code NVIDIA's assembler may work an early result out again, from what a later call has left in a register.
#[device]
fn results_used_after_later_calls(a: u32, b: u32, out: &mut Record) {
    let early: [f64; 3] = core::array::from_fn(|_| as_float(b).into());
    let mut attempts = 0;
    out.put((first_factor(a, &mut attempts), as_float(a)));
    out.put(early);
}

#[device]
fn local_arrays(a: u32, b: u32, out: &mut Record) {
    let (mut first, mut second, mut longer) = ([a; 20], [b; 20], [1; 33]);
    out.put([stir(&mut first, b), stir(&mut second, a), stir(&mut first, a ^ b), stir(&mut longer[1..], a)]);
    out.put((first, second));
    out.put(longer);
}

#[device]
fn nested_calls(a: u32, b: u32, out: &mut Record) {
    for round in 0..a % 4 {
        put_both(out, round, b);
    }
    put_both(out, a, b);
}

#[device]
fn closures_and_methods(a: u32, b: u32, out: &mut Record) {
    let (mut generator, mut calls) = (Generator(a), 0);
    out.put(twice(|x| x ^ generator.below(b), a));
    out.put(twice(|x| (x.1, blend(x.0, generator.next())), (a, b)));
    out.put(twice(
        |x| {
            calls += 1;
            x + calls
        },
        a / 2,
    ));
    out.put((generator.0, calls));
}

#[device]
#[inline(never)]
fn share(values: &[u32], at: usize, among: u32) -> u32 {
    println!("sharing {} of invocation {}", values[at], local_index());
    values[at] / among
}

#[kernel(workgroup_size = 1)]
fn share_two(at: [usize; 2], among: [u32; 2], values: &mut [u32]) {
    values[0] = share(values, at[0], among[0]) + share(values, at[1], among[1]);
}

#[test]
fn a_function_prints_and_panics() -> Result<()> {
    for device in devices().into_iter().chain([kernel_workspace::legal_executor()]) {
        let (sender, printed) = std::sync::mpsc::channel();
        device.on_print(move |text| sender.send(text.to_owned()).unwrap());
        let launch = |at, among| {
            let mut values = device.upload(&[5, 60, 700])?;
            device.dispatch(Grid::workgroups(1), share_two(at, among, &mut values))?;
            device.sync().and_then(|()| values.to_vec())
        };
        assert_eq!(launch([1, 2], [2, 7])?, [130, 60, 700]);
        assert_eq!(String::from_iter(printed.try_iter()), "sharing 60 of invocation 0\nsharing 700 of invocation 0\n");
        for (at, among, message) in
            [([3, 0], [1, 1], "index is 3"), ([0, 9], [1, 1], "index is 9"), ([0, 0], [1, 0], "zero")]
        {
            let error = launch(at, among).unwrap_err().to_string();
            assert!(error.contains(message), "{device}: {error}");
        }
    }
    Ok(())
}

#[device]
#[inline(never)]
fn publish(slots: &mut [u32; 8], counter: &AtomicU32, value: u32) {
    slots[local_index()] = value + workgroup_id().x as u32;
    counter.fetch_add(1, Relaxed);
}

#[device]
#[inline(never)]
fn from_mirror(slots: &mut [u32; 8], counter: &AtomicU32, value: u32) -> u32 {
    barrier();
    publish(slots, counter, value);
    barrier();
    slots[7 - local_index()]
}

#[kernel(workgroup_size = 8)]
fn mirror_twice(values: &mut [u32], counter: &AtomicU32) {
    let slots = shared::<[u32; 8]>();
    let mirrored = from_mirror(slots, counter, values[global_id().x]);
    values[global_id().x] = from_mirror(slots, counter, mirrored * 10);
}

#[test]
fn a_function_reaches_ids_shared_memory_and_atomics() -> Result<()> {
    for device in devices().into_iter().chain([kernel_workspace::legal_executor()]) {
        let (mut values, mut counter) = (device.upload(&Vec::from_iter(0..24))?, device.zeros(1)?);
        device.dispatch(Grid::covering(24), mirror_twice(&mut values, &mut counter))?;
        assert_eq!(values.to_vec()?, Vec::from_iter((0..24).map(|at| at * 10 + at / 8 * 11)), "{device}");
        assert_eq!(counter.to_vec()?, [48]);
    }
    Ok(())
}

#[device]
#[inline(never)]
fn paint(picture: StorageTexture2d<f32>, x: usize, red: f32) -> StorageTexture2d<f32> {
    picture.store([x, 0], [red, 0.0, 0.0, 1.0]);
    picture
}

#[kernel(workgroup_size = 1)]
fn paint_both(first: StorageTexture2d<f32>, second: StorageTexture2d<f32>) {
    paint(paint(first, 0, 1.0), 1, 2.0);
    paint(second, 1, 4.0);
}

#[device]
#[inline(never)]
fn red_at(picture: Texture2d<f32>, x: usize) -> f32 {
    picture.load([x, 0], 0)[0]
}

#[kernel(workgroup_size = 1)]
fn read_both(first: Texture2d<f32>, second: Texture2d<f32>, reds: &mut [f32; 4]) {
    *reds = [red_at(first, 0), red_at(first, 1), red_at(second, 0), red_at(second, 1)];
}

#[test]
fn a_function_reaches_textures() -> Result<()> {
    for device in devices() {
        let image = || device.image(kernel_core::wgpu::TextureFormat::Rgba32Float, [2, 1], 1);
        let (first, second, mut reds) = (image()?, image()?, device.zeros(1)?);
        device.dispatch(Grid::workgroups(1), paint_both(&first, &second))?;
        device.dispatch(Grid::workgroups(1), read_both(&first, &second, &mut reds))?;
        assert_eq!(reds.to_vec()?, [[1.0, 2.0, 0.0, 4.0]], "{device}");
    }
    Ok(())
}

#[device]
fn scramble(state: [u32; 4]) -> [u32; 4] {
    let step = |mut state: [u32; 4]| {
        state = state.map(|word| word.rotate_left(5).wrapping_mul(state[0] | 1));
        state.rotate_left(1);
        state[0] ^= state.iter().zip(1..).fold(0, |sum: u32, (word, by)| sum.wrapping_add(word >> by));
        state
    };
    (0..16).fold(state, |state, _| step(step(step(step(state)))))
}

#[device]
fn scramble_well(state: [u32; 4]) -> [u32; 4] {
    scramble(scramble(scramble(scramble(state))))
}

/// It has 64 calls of `scramble`, in no loop.
#[device]
fn scramble_often(state: [u32; 4]) -> [u32; 4] {
    let group = |state| scramble_well(scramble_well(scramble_well(scramble_well(state))));
    group(group(group(group(state))))
}

#[kernel(workgroup_size = 8)]
fn very_long(states: &mut [[u32; 4]]) {
    states[global_id().x] = scramble_often(states[global_id().x]);
}

#[test]
fn a_very_long_kernel_gives_the_hosts_answer() -> Result<()> {
    let states = Vec::from_iter((0..8).map(|at| [at, 1, at * 77, 3]));
    let expected = Vec::from_iter(states.iter().map(|&state| scramble_often(state)));
    for device in devices() {
        let mut states = device.upload(&states)?;
        device.dispatch(Grid::covering(8), very_long(&mut states))?;
        assert_eq!(states.to_vec()?, expected, "{device}");
    }
    Ok(())
}

#[kernel(workgroup_size = 1)]
fn blend_thrice(a: u32, b: u32, mixed: &mut u32) {
    *mixed = blend(blend(a, b), blend(b, a));
}

#[cfg(feature = "export")]
#[test]
fn each_is_written_once_where_the_language_has_calls() -> Result<()> {
    use kernel_core::Launch;
    use kernel_core::export::Language;

    // How often a name stands in the WGSL, which is once for each call and once for the function, and the PTX's functions.
    let count = |launch: Launch<'_>, name: &str| -> Result<[usize; 2]> {
        let [wgsl, ptx] = [Language::Wgsl, Language::Ptx].map(|language| launch.export(language));
        Ok([wgsl?.text().unwrap().matches(&format!(" {name}(")).count(), ptx?.text().unwrap().matches(".func").count()])
    };
    let device = Device::cpu();
    let (mut values, mut counter, mut states) = (device.zeros(8)?, device.zeros(1)?, device.zeros(8)?);
    assert_eq!(count(blend_thrice(1, 2, &mut counter), "blend")?, [4, 1]);
    assert_eq!(count(very_long(&mut states), "scramble_well")?, [17, 1]);
    // Unless its address is taken, NVIDIA's assembler may give a function's callers a wrong result.
    let ptx = very_long(&mut states).export(Language::Ptx)?;
    assert!(ptx.text().unwrap().contains("functions[1] = {function0_scramble_well}"));
    // A function with a barrier is inlined.
    assert_eq!(count(mirror_twice(&mut values, &mut counter), "from_mirror")?, [0, 1]);
    Ok(())
}
