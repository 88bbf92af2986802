//! Scans and reductions of large elements, within WebGPU's default limits.

use crate::operators::host_scans;
use crate::setups::{Setup, assert_same, run, stalling_executor};
use kernel_core::prelude::*;
use kernel_std::tiling::Tilings;
use kernel_std::*;
use wordwise::Wordwise;

#[device]
mod wordwise {
    #[derive(Clone, Copy)]
    pub struct Wordwise;

    impl<const N: usize> kernel_std::Operator<[u32; N]> for Wordwise {
        fn identity(self) -> [u32; N] {
            [0; N]
        }

        fn combine(self, earlier: [u32; N], later: [u32; N]) -> [u32; N] {
            core::array::from_fn(|word| earlier[word].wrapping_add(later[word]))
        }
    }
}

instantiate!(kernels::scan::<[u32; 8], Wordwise>, kernels::segmented_scan::<[u32; 8], Wordwise>);
instantiate!(kernels::scan::<[u32; 64], Wordwise>, kernels::segmented_scan::<[u32; 64], Wordwise>);

fn check<const N: usize>(setup: &mut Setup)
where
    Wordwise: ScanOperator<[u32; N]> + SegmentedOperator<[u32; N]>,
{
    let values = setup.words(N * 1100).as_chunks::<N>().0.to_vec();
    let [exclusive, inclusive] = host_scans(&values, Wordwise, |_| false);
    let (device, mut data, mut output) = (&setup.device, setup.upload(&values), setup.upload(&values));
    exclusive_scan(device, &data, &mut output, Wordwise).unwrap();
    assert_same(&output.to_vec().unwrap(), &exclusive);

    let heads = setup.upload(&vec![0; values.len()]);
    reduce_segmented(device, &data, &heads, &mut output, &mut setup.upload(&[0]), Wordwise).unwrap();
    reduce(device, &data, output.slice_mut(1..2), Wordwise).unwrap();
    assert_same(&output.slice(..2).to_vec().unwrap(), &[inclusive[values.len() - 1]; 2]);

    inclusive_scan_in_place(device, &mut data, Wordwise).unwrap();
    assert_same(&data.to_vec().unwrap(), &inclusive);
}

#[test]
fn elements_of_up_to_256_bytes_need_no_subgroups() {
    // The largest elements get a workgroup that is shorter than a subgroup of 64.
    for device in [None, Some(64)].map(stalling_executor) {
        run(device.clone(), Tilings::of(&device), 0, &|setup| {
            check::<8>(setup);
            check::<64>(setup);
        });
    }
}
