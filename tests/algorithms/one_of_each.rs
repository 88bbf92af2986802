//! One small call of each algorithm that `exhaustive` tests in depth, so that CI's other compilers and drivers meet it.

use crate::setups::assert_same;
use kernel_core::Result;
use kernel_std::*;
use kernel_workspace::devices;

#[test]
fn keys_are_sorted_merged_and_counted() -> Result<()> {
    for device in devices() {
        let (up, zeros) = (Order::Ascending, |len| device.zeros::<u32>(len));
        let mut keys = device.upload(&Vec::from_iter((0..2000).map(|at| 499 - at % 1000 / 2)))?;
        sort_pairs_segmented(&device, &mut keys, &mut zeros(2000)?, &device.upload(&[0, 1000, 2000])?, up)?;
        let mut merged = zeros(2000)?;
        merge(&device, keys.slice(..1000), keys.slice(1000..), &mut merged, up)?;
        assert_same(&merged.to_vec()?, &Vec::from_iter((0..2000).map(|at| at / 4)));

        let (mut distinct, mut lengths, mut runs) = (zeros(2000)?, zeros(2000)?, zeros(1)?);
        run_lengths(&device, &merged, &mut distinct, &mut lengths, &mut runs)?;
        assert_eq!((runs.to_vec()?, lengths.slice(..500).to_vec()?), (vec![500], vec![4; 500]));
        lower_bound(&device, &merged, Input::counted(&distinct, &runs), &mut lengths, up)?;
        gather(&device, &merged, lengths.slice(..500), keys.slice_mut(..500))?;
        assert_same(&keys.slice(..500).to_vec()?, &Vec::from_iter(0..500));

        let (mut least, mut indices) = (zeros(5)?, zeros(5)?);
        top_k(&device, Input::counted(&merged, &runs), &mut least, &mut indices, up)?;
        assert_eq!((least.to_vec()?, indices.to_vec()?), (vec![0, 0, 0, 0, 1], vec![0, 1, 2, 3, 4]));
    }
    Ok(())
}

#[test]
fn a_signal_is_transformed_and_filtered() -> Result<()> {
    for device in devices() {
        let (signal, taps) = (device.upload(&[1.0f32; 1100])?, device.upload(&[0.5; 17])?);
        let mut filtered = device.zeros(1084)?;
        conv1d(&device, &signal, &taps, &mut filtered)?;
        assert_same(&filtered.to_vec()?, &[8.5; 1084]);

        let mut spectrum = device.zeros(17)?;
        rfft(&device, Matrix::new(&signal, 1, 32), Matrix::new(&mut spectrum, 1, 17))?;
        assert_same(&spectrum.to_vec()?, &[&[[32.0, 0.0]][..], &[[0.0; 2]; 16]].concat());

        // Its blocks are 32 long, so it shares a pipeline with the transform above.
        let options = ConvOptions::default().method(ConvMethod::Fft);
        conv1d_with(&device, signal.slice(..100), taps.slice(..9), filtered.slice_mut(..92), options)?;
        assert!(filtered.slice(..92).to_vec()?.iter().all(|sum| (sum - 4.5).abs() < 1e-5));
    }
    Ok(())
}
