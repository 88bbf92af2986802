//! Groups the rows of a CSV file by a 64-bit key, and sums a column for each: a sort and then a reduction by key.
//!
//! ```text
//! cargo run --release --example group_by -- sales.csv customer amount [--decimal-point | --decimal-comma]
//! ```
//!
//! A column is given by its name in the header, or by its number from 1.

#[path = "../csv_rows/mod.rs"]
mod csv_rows;
pub mod decimal;
pub mod table;

use decimal::Decimal;
use kernel_core::prelude::*;
use kernel_std::{SegmentedOperator, Sum, reduce_by_key, sort_pairs};
use std::error::Error;
use std::io::Write;

/// Each distinct key in ascending order, with the sum of its values.
fn group_and_sum<T: Pod>(device: &Device, keys: &[u64], values: &[T]) -> kernel_core::Result<Vec<(u64, T)>>
where
    Sum: SegmentedOperator<T>,
{
    let (mut keys, mut values) = (device.upload(keys)?, device.upload(values)?);
    let (mut unique, mut totals, mut count) = (device.zeros(keys.len())?, device.zeros(keys.len())?, device.zeros(1)?);
    sort_pairs(device, &mut keys, &mut values)?;
    reduce_by_key(device, &keys, &values, &mut unique, &mut totals, &mut count, Sum)?;
    let groups = ..count.to_vec()?[0] as usize;
    Ok(unique.slice(groups).to_vec()?.into_iter().zip(totals.slice(groups).to_vec()?).collect())
}

/// Gives each key with its sum as text. The sums are exact if they fit 64 bits as whole numbers of the least digit that
/// any value has, as money does. Otherwise they are `f64`.
pub fn summarize(device: &Device, rows: &[(i128, Decimal)]) -> Result<Vec<(i128, String)>, Box<dyn Error>> {
    // Counting from the least key serves signed and unsigned keys alike.
    let least = rows.iter().map(|row| row.0).min().unwrap_or(0);
    let keys: Vec<_> = rows
        .iter()
        .map(|row| u64::try_from(row.0 - least))
        .collect::<Result<_, _>>()
        .map_err(|_| "the keys must all fit `u64`, or all fit `i64`")?;
    let exponent = rows.iter().map(|row| row.1.exponent).min().unwrap_or(0).min(0);
    let whole: Option<Vec<_>> = rows.iter().map(|row| row.1.in_units_of(exponent)).collect();
    let fits = |values: &Vec<i64>| values.iter().map(|it| u128::from(it.unsigned_abs())).sum::<u128>() < 1 << 63;

    let sums: Vec<_> = if let Some(values) = whole.filter(fits) {
        let text = |sum: i64| Decimal { digits: sum.into(), exponent }.to_string();
        group_and_sum(device, &keys, &values)?.into_iter().map(|(key, sum)| (key, text(sum))).collect()
    } else {
        eprintln!("the values have too many digits to be summed exactly, so the sums are rounded as `f64`");
        let values = Vec::from_iter(rows.iter().map(|row| row.1.to_f64()));
        group_and_sum(device, &keys, &values)?.into_iter().map(|(key, sum)| (key, sum.to_string())).collect()
    };
    Ok(sums.into_iter().map(|(key, sum)| (least + i128::from(key), sum)).collect())
}

fn command() -> Result<(), Box<dyn Error>> {
    const USAGE: &str = "usage: group_by FILE KEY_COLUMN VALUE_COLUMN [--decimal-point | --decimal-comma]";
    let (flags, arguments): (Vec<_>, Vec<_>) =
        std::env::args_os().skip(1).partition(|argument| argument.to_string_lossy().starts_with("--"));
    let mark = match &flags[..] {
        [] => None,
        [flag] if flag == "--decimal-point" => Some('.'),
        [flag] if flag == "--decimal-comma" => Some(','),
        _ => return Err(USAGE.into()),
    };
    let [path, key, value] = &arguments[..] else { return Err(USAGE.into()) };
    let columns = [key.to_str().ok_or(USAGE)?, value.to_str().ok_or(USAGE)?];
    let rows = std::fs::read(path)
        .map_err(|why| why.to_string())
        .and_then(|bytes| table::parse(&bytes, columns, mark, |note| eprintln!("{note}")))
        .map_err(|why| format!("cannot read {}: {why}", path.display()))?;
    let device = Device::new()?;
    let sums = summarize(&device, &rows)?;

    eprintln!("{} rows in {} groups; summed on {device}", rows.len(), sums.len());
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    writeln!(out, "key,sum")?;
    sums.iter().try_for_each(|(key, sum)| writeln!(out, "{key},{sum}"))?;
    Ok(out.flush()?)
}

fn main() {
    if let Err(error) = command() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
