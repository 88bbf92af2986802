//! The layout of the buffer in which a batch's results come back. Its mapping tells that the batch has ended.

use crate::backend::journal::{Journal, MAX_STEPS, REPORTS};
use std::time::Duration;

/// The size of a lap's two timestamps.
pub(super) const LAP_BYTES: u64 = 16;

/// The size of each field that follows the timestamps.
pub(super) const FIELD_BYTES: u64 = 8;

/// Where each part starts. The reports come first.
#[derive(Clone, Copy)]
pub(super) struct ResultsLayout {
    pub timestamps: u64,
    /// The link that the batch before it left.
    pub link_found: u64,
    /// A recorded batch's own link, which shows that it ran.
    pub link_left: u64,
    /// The pass counter, as the batch left it.
    pub pass_count: u64,
    pub bytes: u64,
}

impl ResultsLayout {
    pub fn of(journal: &Journal) -> Self {
        Self::with(journal.report_bytes(), journal.lap_count())
    }

    /// The largest size of the results of a batch that neither prints nor is timed.
    pub fn usual_bytes() -> u64 {
        Self::with(REPORTS.head_bytes(MAX_STEPS), 0).bytes
    }

    fn with(report_bytes: u64, laps: u32) -> Self {
        let fields = report_bytes + LAP_BYTES * u64::from(laps);
        let [link_found, link_left, pass_count, bytes] = [0, 1, 2, 3].map(|field| fields + field * FIELD_BYTES);
        Self { timestamps: report_bytes, link_found, link_left, pass_count, bytes }
    }

    /// The start and the end of each lap, on a clock that ticks every `period` nanoseconds.
    pub fn laps(self, results: &[u8], period: f32) -> impl Iterator<Item = [Duration; 2]> {
        // In fixed point, since a float loses the last digits of a clock that counts nanoseconds since 1970.
        let period = (f64::from(period) * 65536.0) as u128;
        let time = move |ticks: u64| Duration::from_nanos(((u128::from(ticks) * period) >> 16) as u64);
        let pairs = results[self.timestamps as usize..self.link_found as usize].chunks_exact(LAP_BYTES as usize);
        pairs.map(move |pair| bytemuck::pod_read_unaligned::<[u64; 2]>(pair).map(time))
    }
}

/// The number at an offset in a batch's results.
pub(super) fn field<T: bytemuck::Pod>(results: &[u8], offset: u64) -> T {
    bytemuck::pod_read_unaligned(&results[offset as usize..][..size_of::<T>()])
}
