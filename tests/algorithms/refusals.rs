//! A call that gives `Err` has written nothing, whichever of its launches is the one that is refused.

use kernel_core::Result;
use kernel_core::prelude::*;
use kernel_std::*;

const SIDE: usize = 8;
const LEN: usize = SIDE * SIDE;

/// Three buffers of `LEN` words, a count of all of them, and one word for a result.
type Buffers = [Buffer<u32>; 5];
type Call = fn(&Device, &mut Buffers) -> Result<()>;

fn floats(buffer: &Buffer<u32>) -> Result<Matrix<View<'_, f32>>> {
    Ok(Matrix::new(buffer.slice(..).cast()?, SIDE, SIDE))
}

fn product(device: &Device, [a, b, c, ..]: &mut Buffers, precision: Precision) -> Result<()> {
    let (c, options) =
        (Matrix::new(c.slice_mut(..).cast()?, SIDE, SIDE), MatmulOptions::default().precision(precision));
    matmul_with(device, floats(a)?, floats(b)?, c, options)
}

/// Each call, with the positions of the buffers that it takes.
const CALLS: &[(&str, &[usize], Call)] = &[
    ("histogram", &[0, 1, 3], |device, [a, b, _, count, _]| {
        histogram(device, Input::counted(&*a, &*count), b, EvenBins { start: 0, width: 1 })
    }),
    ("partition", &[0, 1, 2, 3, 4], |device, [a, b, c, count, kept]| {
        partition_flagged(device, Input::counted(&*a, &*count), &*b, c, kept)
    }),
    ("select", &[0, 1, 2, 4], |device, [a, b, c, _, kept]| select_flagged(device, &*a, &*b, c, kept)),
    ("sort", &[0, 1, 3], |device, [a, b, _, count, _]| sort_pairs(device, InPlace::counted(a, &*count), b)),
    ("sort, odd passes", &[0, 1], |device, [a, b, ..]| sort_pairs_by_bits(device, a, b, 0..24)),
    ("scan", &[0, 1], |device, [a, b, ..]| inclusive_sum(device, &*a, b)),
    ("scan in place", &[0, 3], |device, [a, _, _, count, _]| {
        inclusive_scan_in_place(device, InPlace::counted(a, &*count), Sum)
    }),
    ("sum", &[0, 4], |device, [a, .., total]| sum(device, &*a, total)),
    ("segmented reduction", &[0, 1, 2, 4], |device, [a, b, c, _, segments]| {
        reduce_segmented(device, &*a, &*b, c, segments, Sum)
    }),
    ("float scan", &[0, 1], |device, [a, b, ..]| {
        inclusive_sum::<f32>(device, a.slice(..).cast()?, b.slice_mut(..).cast()?)
    }),
    ("argsort", &[0, 1, 3], |device, [a, b, _, count, _]| {
        argsort(device, Input::counted(&*a, &*count), b, Order::Ascending)
    }),
    ("sort with gathered values", &[0, 1], |device, [a, b, ..]| {
        sort_pairs(device, a.slice_mut(..16), b.slice_mut(..).cast::<[u32; 4]>()?)
    }),
    ("segmented sort", &[0, 1, 3], |device, [a, b, _, end, _]| {
        sort_pairs_segmented(device, a, b, &*end, Order::Ascending)
    }),
    ("top-k", &[0, 1, 2, 3], |device, [a, b, c, count, _]| {
        top_k(device, Input::counted(&*a, &*count), b, c, Order::Ascending)
    }),
    ("run lengths", &[0, 1, 2, 4], |device, [a, b, c, _, runs]| run_lengths(device, &*a, b, c, runs)),
    ("merge", &[0, 1, 2], |device, [a, b, c, ..]| merge(device, a.slice(..32), b.slice(..32), c, Order::Ascending)),
    ("FFT", &[0, 1], |device, [a, b, ..]| {
        fft2::<f32>(device, Matrix::new(a.slice(..).cast()?, 8, 4), Matrix::new(b.slice_mut(..).cast()?, 8, 4))
    }),
    ("product", &[0, 1, 2], |device, buffers| product(device, buffers, Precision::Full)),
    ("split product", &[0, 1, 2], |device, buffers| product(device, buffers, Precision::SplitF16)),
    ("transpose", &[0, 1], |device, [a, b, ..]| {
        transpose(device, Matrix::new(&*a, SIDE, SIDE), Matrix::new(b, SIDE, SIDE))
    }),
    ("separable convolution", &[0, 1, 2, 4], |device, [a, b, c, _, tap]| {
        let (input, output) = (Matrix::new(&*a, SIDE, SIDE), Matrix::new(c, SIDE, SIDE));
        conv2d_separable(device, input, b.slice(..1), &*tap, output, ConvOptions::default())
    }),
];

fn contents() -> [Vec<u32>; 5] {
    let words = |factor: u32| Vec::from_iter((1..=LEN as u32).map(|n| n * factor % 61));
    [words(17), words(23), words(29), vec![LEN as u32], vec![7]]
}

#[test]
fn a_buffer_of_another_device_leaves_all_the_others_as_they_were() -> Result<()> {
    for device in kernel_workspace::devices() {
        crate::matrices::force_product(&device, None, 2);
        let other = Device::cpu();
        for &(name, used, call) in CALLS {
            for &foreign in used {
                let owner = |position| if position == foreign { &other } else { &device };
                let mut buffers: Buffers = std::array::from_fn(|at| owner(at).upload(&contents()[at]).unwrap());
                let error = call(&device, &mut buffers).unwrap_err();
                assert!(matches!(error, kernel_core::Error::ForeignBuffer { .. }), "{name}: {error}");
                let after = buffers.each_ref().map(|buffer| buffer.to_vec().unwrap());
                assert_eq!(after, contents(), "{name} with buffer {foreign} of another device, on {device}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_refused_call_leaves_a_fifo_as_it_was() -> Result<()> {
    for device in kernel_workspace::devices() {
        let (other, mut fifo) = (Device::cpu(), Fifo::new(&device, 4)?);
        let (mut elements, mut moved) = (device.upload(&[1u32, 2])?, device.zeros(1)?);
        fifo.push(&device, &elements, &mut moved)?;
        assert!(fifo.push(&device, &elements, &mut other.zeros(1)?).is_err());
        assert!(fifo.pop(&device, &mut other.zeros(2)?, &mut moved).is_err());
        assert!(fifo.clear(&other).is_err());
        device.fill(&mut elements, 0)?;
        fifo.pop(&device, &mut elements, &mut moved)?;
        assert_eq!((elements.to_vec()?, moved.to_vec()?, fifo.len()?), (vec![1, 2], vec![2], 0));
    }
    Ok(())
}

#[test]
fn a_refusal_says_whether_another_device_would_do() -> Result<()> {
    let device = crate::matrices::least_device();
    let refusal = sum(&device, &device.upload(&[1.0f64])?, &mut device.zeros(1)?).unwrap_err().to_string();
    assert!(refusal.contains("SHADER_F64") && refusal.contains("SHADER_INT64"), "{refusal}");
    let refusal = Fifo::<u32>::new(&device, 1 << 31).map(drop).unwrap_err().to_string();
    assert!(refusal.contains("past the limit of 1073741824"), "{refusal}");
    Ok(())
}
