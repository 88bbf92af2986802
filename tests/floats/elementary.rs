//! The tests that the elementary functions of `f32` and `f64` share.

/// Makes a test of each method, given what it should come to. The calling module supplies `check`.
macro_rules! accurate {
    ($float:ident; $($name:ident: |$x:ident, $y:pat_param| $method:expr, $truth:expr;)*) => {$(
        mod $name {
            use kernel_core::prelude::*;

            #[kernel(workgroup_size = 64)]
            fn run(inputs: &[[$float; 2]], outputs: &mut [$float]) {
                let i = global_id().x;
                if i < inputs.len() {
                    let [$x, $y] = inputs[i];
                    outputs[i] = $method;
                }
            }

            #[test]
            fn is_within_four_ulp() {
                super::check(stringify!($name), |[$x, $y]| $truth, |device, inputs, outputs| {
                    device.dispatch(Grid::covering(inputs.len()), run(inputs, outputs)).unwrap();
                });
            }
        }
    )*};
}

/// Makes a test of results that should be whole, for each whole argument up to `$most`.
macro_rules! whole_up_to {
    ($most:literal, $float:ident, $devices:expr) => {
        #[kernel(workgroup_size = 1)]
        fn whole_results(n: $float, results: &mut [$float; 6]) {
            *results = [
                n.exp2().log2(),
                <$float>::powi(10.0, n as i32).log10(),
                (n * n * n).cbrt(),
                n.powf(2.0),
                (3.0 * n).hypot(4.0 * n),
                (n * 0.0).exp(),
            ];
        }

        /// No bound promises this, but programs round such results down, so an error of one place would show.
        #[test]
        fn results_that_should_be_whole_are() {
            for device in $devices {
                for n in (0..=$most).map($float::from) {
                    let mut results = device.zeros(1).unwrap();
                    device.dispatch(Grid::workgroups(1), whole_results(n, &mut results)).unwrap();
                    assert_eq!(results.to_vec().unwrap(), [[n, n, n, n * n, 5.0 * n, 1.0]], "{}", device.info());
                }
            }
        }
    };
}
