//! Consecutive numbers.

use crate::bits::{Bits, Kind, narrow, widen};
use crate::input::{Count, InPlace, counted_len};
use crate::number::{Number, with_bits};
use kernel_core::Result;
use kernel_core::prelude::*;

/// Sets `output[i]` to `start + i`. Integers wrap. For floats that is `start + i as f32`, or `as f64` for that type.
///
/// ```
/// use kernel_core::prelude::*;
///
/// let device = Device::new()?;
/// let mut numbers = device.zeros::<i16>(4)?;
/// kernel_std::iota(&device, &mut numbers, -1)?;
/// assert_eq!(numbers.to_vec()?, [-1, 0, 1, 2]);
/// # Ok::<(), kernel_core::Error>(())
/// ```
pub fn iota<'a, T: Number>(recorder: &impl Recorder, output: impl Into<InPlace<'a, T>>, start: T) -> Result<()> {
    let InPlace { items, count } = output.into();
    let (count, grid) = (Count::new(recorder, "iota", count)?, Grid::covering(items.len()));
    with_bits!(T as B => {
        let start = Bits::of(bytemuck::pod_read_unaligned::<B>(bytemuck::bytes_of(&start)).value());
        recorder.dispatch(grid, count_up::<B>(T::KIND, start, count.view(), items.cast::<B>()?))
    })
}

#[kernel(workgroup_size = 256, instances(<u8>, <u16>, <u32>, <[u32; 2]>))]
fn count_up<B: Bits>(#[specialize] kind: Kind, start: [u32; 2], count: &[u32], output: &mut [B]) {
    let (at, start) = (global_id().x, start.value());
    if at >= counted_len(output.len(), count) {
        return;
    }
    output[at] = if matches!(kind, Kind::Unsigned | Kind::Signed) {
        B::of(start.wrapping_add(at as u64))
    } else if B::WIDTH == 64 {
        B::of((f64::from_bits(start) + at as u32 as f64).to_bits())
    } else {
        let start = f32::from_bits(widen(B::of(start), kind).value() as u32);
        narrow::<B>(<B::Word as Bits>::of((start + at as u32 as f32).to_bits() as u64), kind)
    };
}
