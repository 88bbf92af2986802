//! GPT-2 on `kernel-std`.

pub mod files;
pub mod model;
