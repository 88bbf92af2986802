//! Lets the tests and the benchmark try other settings than the tuned ones. It is no part of the stable interface.

use std::cell::Cell;
use std::str::FromStr;

/// Overrides of the tuning. Each forces what only another device, or a much larger problem, would otherwise reach.
#[derive(Clone, Copy, Debug, Default)]
pub struct Knobs {
    /// Tunes for the executor or a software driver as for a GPU with the same limits.
    pub as_hardware: bool,
    /// Tunes for a large device as for a card on CUDA.
    pub as_cuda: bool,
    /// This and the next four replace the fields of a `Tiling`.
    pub invocations: Option<usize>,
    pub items: Option<usize>,
    pub spin_limit: Option<u32>,
    pub long_words: Option<bool>,
    pub ticketed: Option<bool>,
    pub counting_workgroups: Option<usize>,
    /// A product's tiling, counted among those that fit the device.
    pub entry: Option<usize>,
    /// How many ways a product splits K.
    pub k_splits: Option<usize>,
    /// The most of K that one segment of a split-`f16` product covers.
    pub segment: Option<usize>,
}

thread_local! {
    static KNOBS: Cell<Knobs> = Cell::default();
}

/// Overrides the tuning on this thread until the next call.
pub fn set(knobs: Knobs) {
    KNOBS.set(knobs);
}

pub(crate) fn get() -> Knobs {
    KNOBS.get()
}

impl FromStr for Knobs {
    type Err = String;

    /// Reads a list such as `entry=2,k_splits=1,ticketed=false`.
    fn from_str(settings: &str) -> Result<Self, String> {
        fn parse<T: FromStr>(name: &str, value: &str) -> Result<T, String> {
            value.parse().map_err(|_| format!("`{name}` cannot be `{value}`"))
        }
        let mut knobs = Self::default();
        for setting in settings.split(',').filter(|setting| !setting.is_empty()) {
            let (name, value) = setting.split_once('=').ok_or_else(|| format!("write `{setting}` as `name=value`"))?;
            match name {
                "as_hardware" => knobs.as_hardware = parse(name, value)?,
                "as_cuda" => knobs.as_cuda = parse(name, value)?,
                "invocations" => knobs.invocations = Some(parse(name, value)?),
                "items" => knobs.items = Some(parse(name, value)?),
                "spin_limit" => knobs.spin_limit = Some(parse(name, value)?),
                "long_words" => knobs.long_words = Some(parse(name, value)?),
                "ticketed" => knobs.ticketed = Some(parse(name, value)?),
                "counting_workgroups" => knobs.counting_workgroups = Some(parse(name, value)?),
                "entry" => knobs.entry = Some(parse(name, value)?),
                "k_splits" => knobs.k_splits = Some(parse(name, value)?),
                "segment" => knobs.segment = Some(parse(name, value)?),
                _ => return Err(format!("`{name}` is not a field of {knobs:?}")),
            }
        }
        Ok(knobs)
    }
}
