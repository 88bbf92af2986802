//! `f16` and `bf16` convert and compute as the `half` crate does.

use crate::assert_same;

macro_rules! halves {
    ($($module:ident: $ty:ident;)*) => {$(
        mod $module {
            use super::assert_same;
            use kernel_core::prelude::*;

            #[device]
            fn results(x: $ty, y: $ty, single: f32) -> [u32; 8] {
                // Every NaN counts as one.
                let bits = |value: $ty| if value.is_nan() { u32::MAX } else { value.to_bits().into() };
                let widened = if x.is_nan() { u32::MAX } else { x.to_f32().to_bits() };
                let flags = u32::from(x < y) | u32::from(x == y) << 1 | u32::from(x.is_finite()) << 2;
                // A device may flush what is subnormal as an `f32`.
                let is_tame = |value: $ty| (1e-15..1e15).contains(&value.to_f32().abs());
                let [x, y] = if is_tame(x) && is_tame(y) { [x, y] } else { [$ty::ONE, $ty::PI] };
                [widened, bits($ty::from_f32(single)), bits(x + y), bits(x * y), bits(x - y), bits(-x), bits(x.max(y)), flags]
            }

            #[kernel(workgroup_size = 64)]
            fn compute(x: &[$ty], y: &[$ty], singles: &[f32], out: &mut [[u32; 8]]) {
                let i = global_id().x;
                out[i] = results(x[i], y[i], singles[i]);
            }

            #[test]
            fn every_value_matches_the_host() -> kernel_core::Result<()> {
                let mut random = fastrand::Rng::with_seed(1);
                let x = Vec::from_iter((0..=u16::MAX).map($ty::from_bits));
                let y = Vec::from_iter(x.iter().map(|x| $ty::from_bits(x.to_bits() ^ random.u16(..) >> random.u32(..16))));
                let singles = Vec::from_iter(x.iter().map(|&x| super::near_a_tie(x.to_f32(), $ty::from_bits(x.to_bits().wrapping_add(1)).to_f32(), &mut random)));
                let expected = Vec::from_iter((0..x.len()).map(|i| results(x[i], y[i], singles[i])));
                for device in [kernel_workspace::devices(), vec![kernel_workspace::legal_executor()]].concat() {
                    println!("on {}", device.info());
                    let mut out = device.zeros(x.len())?;
                    device.dispatch(Grid::covering(x.len()), compute(&device.upload(&x)?, &device.upload(&y)?, &device.upload(&singles)?, &mut out))?;
                    assert_same(&out.to_vec()?, &expected);
                }
                Ok(())
            }
        }
    )*};
}

halves! {
    ieee: f16;
    brain: bf16;
}

/// The middle of two neighbours, or a float next to that.
fn near_a_tie(low: f32, high: f32, random: &mut fastrand::Rng) -> f32 {
    let middle = ((f64::from(low) + f64::from(high)) / 2.0) as f32;
    f32::from_bits(middle.to_bits().wrapping_add_signed(random.i32(-1..=1)))
}
