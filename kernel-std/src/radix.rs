//! A stable radix sort, after Adinets and Merrill's Onesweep.
//!
//! One launch counts every digit of every key. Then each 8-bit digit, from the lowest, takes one launch that reads and
//! writes each key once.

mod digits;
mod rank;
mod sweep;

use crate::bits::{Bits, KeyOrder};
use crate::look_back::TICKET_WORDS;
use crate::tiling::{Tiling, Tilings};
use crate::tuning::{Tunable, size_class};
use digits::{DIGIT_BITS, Digit, MAX_PASSES, RADIX};
use kernel_core::prelude::*;
use kernel_core::{Instance, Result};
use std::ops::Range;

pub(crate) use digits::find_digit_starts;
pub(crate) use sweep::{MAX_LEN, sort_by_digit};

static TILING: Tunable<Tiling> = Tunable::new("kernel_std::radix_sort");
const SHAPES: &[[usize; 3]] = &[[256, 15, 4], [256, 23, 3], [256, 31, 2], [256, 31, 3], [512, 19, 1], [512, 31, 1]];
const WIDE_SHAPES: &[[usize; 3]] =
    &[[256, 15, 3], [256, 19, 2], [256, 23, 2], [256, 31, 2], [384, 19, 2], [512, 19, 1], [512, 25, 1]];

/// Sorts by some `bits` of the keys' ranks, which are not empty. It takes several launches that write the keys.
pub(crate) fn radix_sort<B: Bits, V: Bits>(
    recorder: &impl Recorder,
    order: KeyOrder,
    bits: Range<u32>,
    keys: ViewMut<'_, B>,
    values: Option<ViewMut<'_, V>>,
    count: View<'_, u32>,
) -> Result<()>
where
    find_digit_starts<B>: Instance<B>,
    sort_by_digit<B, V>: Instance<B, V>,
{
    let (device, len, has_values) = (recorder.device(), keys.len(), values.is_some());
    let passes = bits.len().div_ceil(DIGIT_BITS);
    let digits: [Digit; MAX_PASSES] = std::array::from_fn(|pass| Digit::within(&bits, pass));
    let (tilings, only_keys_matter) = (Tilings::of(device), !has_values && bits == (0..B::WIDTH));
    let value_bytes = if has_values { size_of::<V>() } else { 0 };
    let (default, shapes) = match size_of::<B>().max(value_bytes) {
        8 => (if only_keys_matter { tilings.wide_sort } else { tilings.wide_stable_sort }, WIDE_SHAPES),
        _ => (if only_keys_matter { tilings.sort } else { tilings.stable_sort }, SHAPES),
    };
    let class = [size_class(len), size_of::<B>(), value_bytes, only_keys_matter.into()];
    let tiling = TILING.choose(device, &class, default, || default.reshaped(shapes).collect());
    let tiles = tiling.tiles(len);
    let by_subgroups = device.info().subgroup_sizes.is_some_and(|(least, _)| least >= rank::TEAM);

    let mut spare_keys = recorder.scratch::<B>(len)?;
    let (mut spare_values, mut no_values) = (recorder.scratch(if has_values { len } else { 0 })?, recorder.scratch(0)?);
    let pass_words = TICKET_WORDS + tiles * RADIX;
    let mut control = recorder.scratch_zeros::<u32>(passes * (RADIX + pass_words))?;
    let (mut starts, mut statuses) = control.split_at_mut(passes * RADIX);

    let mut from = (keys, values.unwrap_or((&mut no_values).into()));
    let mut to = (ViewMut::from(&mut spare_keys), ViewMut::from(&mut spare_values));
    let counting = tilings.histogram;
    let grid = Grid::workgroups(counting.tiles(len).min(tilings.counting_workgroups));
    recorder.dispatch(grid, find_digit_starts::<B>(counting, order, passes, digits, &from.0, count, &mut starts))?;
    if passes % 2 == 1 {
        // Copying first, rather than last, leaves alone the elements past a count.
        recorder.copy(&from.0, &mut to.0)?;
        recorder.copy(&from.1, &mut to.1)?;
        (from, to) = (to, from);
    }

    for (pass, digit) in digits.into_iter().enumerate().take(passes) {
        let starts = starts.slice(pass * RADIX..(pass + 1) * RADIX);
        let statuses = statuses.slice_mut(pass * pass_words..(pass + 1) * pass_words);
        let (ticket, statuses) = statuses.split_at_mut(TICKET_WORDS);
        let (keys, values, sorted_keys, sorted_values) = (&from.0, &from.1, &mut to.0, &mut to.1);
        let launch = sort_by_digit::<B, V>(
            tiling.invocations,
            tiling,
            by_subgroups,
            has_values,
            only_keys_matter,
            order,
            digit,
            keys,
            values,
            count,
            starts,
            sorted_keys,
            sorted_values,
            ticket,
            statuses,
        );
        recorder.dispatch(Grid::workgroups(tiles), launch.resident_workgroups(tiling.resident))?;
        (from, to) = (to, from);
    }
    Ok(())
}
