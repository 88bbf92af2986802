//! Reading what a finished batch reported.

use super::Stream;
use super::batch::{Journal, Outcome, REPORTS};
use super::encode::LAP_BYTES;
use crate::Fault;
use crate::ledger::{self, Failure};
use crate::timing::Lap;
use std::sync::Arc;
use std::time::Duration;

impl Stream {
    /// Replays a batch's steps with its results, or with the failure that kept it from running. Gives whether the
    /// results were all zero, and so left their buffer fit to be used again.
    pub(super) fn replay(&self, journal: &Journal, results: Result<&[u8], &Arc<Failure>>) -> bool {
        let mut clean = !journal.prints && journal.laps.is_empty();
        for step in &journal.steps {
            let own = match (&step.outcome, results) {
                (_, Err(failure)) | (Outcome::Failed(failure), _) => Some(failure.clone()),
                (Outcome::Report { pipeline, slot, launch }, Ok(bytes)) => {
                    if pipeline.prints {
                        let printed = REPORTS.printed(bytes, *slot, &pipeline.interface.reports);
                        self.ledger.print(&pipeline.kernel.name, printed.messages.concat(), printed.dropped.into());
                    }
                    REPORTS.panic(bytes, *slot, &pipeline.interface.reports).map(|panic| {
                        let fail = || self.ledger.fail(Fault::of_panic(pipeline.kernel, panic));
                        launch.clone().unwrap_or_default().get_or_init(fail).clone()
                    })
                }
                (Outcome::None | Outcome::Read(_), Ok(_)) => None,
            };
            clean &= own.is_none();
            let poison = ledger::spread(&journal.uses[step.uses.clone()], own.as_ref());
            if let Outcome::Read(receipt) = &step.outcome {
                _ = receipt.set(poison);
            }
        }
        if let Ok(bytes) = results {
            self.deliver_laps(journal, &bytes[journal.report_bytes() as usize..]);
        }
        clean
    }

    fn deliver_laps(&self, journal: &Journal, timestamps: &[u8]) {
        for ((stopwatch, name), pair) in journal.laps.iter().zip(timestamps.chunks_exact(LAP_BYTES as usize)) {
            // In fixed point, since a float loses the last digits of a clock that counts nanoseconds since 1970.
            let period = (f64::from(self.context.queue.get_timestamp_period()) * 65536.0) as u128;
            let time = |ticks: u64| Duration::from_nanos(((u128::from(ticks) * period) >> 16) as u64);
            let [start, end] = bytemuck::pod_read_unaligned::<[u64; 2]>(pair).map(time);
            stopwatch.add(Lap { name, start, end });
        }
    }
}
