//! Timestamps come back for the right work. No test here depends on how fast that work is.

use crate::app::apps;
use crate::kernels::{add, double, one, poke};
use futures::executor::block_on;
use kernel_core::prelude::*;
use kernel_core::{Error, Result, wgpu};
use kernel_workspace::devices_with;

#[test]
fn each_kernel_is_timed_within_the_whole() -> Result<()> {
    for device in devices_with(wgpu::Features::TIMESTAMP_QUERY) {
        let (mut from, mut to, grid) = (device.zeros(4096)?, device.zeros(4096)?, Grid::covering(4096));
        device.dispatch(grid, add(1, &mut from))?;
        let mut times = Vec::new();
        let whole = device.time(|| {
            times = device.profile(|| {
                device.dispatch(grid, add(1, &mut from))?;
                device.dispatch(grid, double(&from, &mut to))
            })?;
            Ok(())
        })?;
        assert_eq!(times.iter().map(|time| time.kernel).collect::<Vec<_>>(), ["add", "double"], "{device}");
        assert!(times.iter().all(|time| !time.duration.is_zero() && time.duration <= whole), "{times:?} in {whole:?}");
        assert_eq!(to.to_vec()?, [4; 4096]);
    }
    Ok(())
}

#[test]
fn a_profile_may_span_batches_and_ends_with_its_closure() -> Result<()> {
    for device in devices_with(wgpu::Features::TIMESTAMP_QUERY) {
        let mut values = device.zeros(1)?;
        let work = || (0..600).try_for_each(|_| device.dispatch(one(), add(1, &mut values)));
        assert_eq!(block_on(device.profile_async(work))?.len(), 600, "{device}");
        assert!(device.profile(|| Err(Error::invalid_argument("given up"))).is_err());
        device.dispatch(one(), add(1, &mut values))?;
        assert_eq!(device.profile(|| Ok(()))?, []);
        assert!(block_on(device.time_async(|| device.dispatch(one(), poke(1, 0, &mut values)))).is_err());
    }
    Ok(())
}

#[test]
#[cfg_attr(not(strict), ignore = "it needs a GPU")]
fn timing_names_the_feature_that_it_lacks() {
    for app in apps() {
        let error = app.device.time(|| Ok(())).unwrap_err();
        assert!(matches!(error, Error::MissingFeature { .. }) && error.to_string().contains("TIMESTAMP_QUERY"));
    }
}
