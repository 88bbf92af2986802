//! What all the devices on one card share. It is made once, and kept until the process ends.

use super::card::Card;
use super::context::Context;
use super::library::check_compiler;
use super::memory::Heap;
use super::pinned::Chunks;
use super::program::Programs;
use super::stream::Stream;
use crate::error::{Error, Result};
use crate::lock::lock;
use std::sync::{Arc, Mutex};

pub(super) struct Gpu {
    pub context: Arc<Context>,
    pub heap: Heap,
    pub chunks: Chunks,
    pub programs: Programs,
    /// The stream on which finished reads come to the host, so that they wait for no later work.
    pub downloads: Stream,
}

impl Gpu {
    pub fn of(card: &Card) -> Result<Arc<Self>> {
        static ALL: Mutex<Vec<Arc<Gpu>>> = Mutex::new(Vec::new());
        let mut all = lock(&ALL);
        if let Some(known) = all.iter().find(|gpu| gpu.context.card.device == card.device) {
            return known.context.check_alive().map(|()| known.clone());
        }
        let gpu = Self::new(card).map_err(|error| match error {
            Error::Backend(why) => Error::NoAdapter(format!("{}: {why}", card.info.name)),
            other => other,
        })?;
        Ok(all.push_mut(Arc::new(gpu)).clone())
    }

    fn new(card: &Card) -> Result<Self> {
        let context = Arc::new(Context::new(card.clone())?);
        check_compiler(&context)?;
        let (heap, downloads) = (Heap::new(&context)?, Stream::new(&context)?);
        Ok(Self {
            heap,
            chunks: Chunks::new(context.clone()),
            programs: Programs::new(context.clone()),
            downloads,
            context,
        })
    }
}
