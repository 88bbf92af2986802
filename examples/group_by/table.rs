//! Reads two columns of a CSV file as people and their spreadsheets save it.

use super::csv_rows::{Row, decode, plain, rows};
use super::decimal::Decimal;

const SEPARATORS: [u8; 4] = *b",;\t|";

/// How many rows are searched for the header.
const MAX_PREAMBLE: usize = 10_000;

/// What stands for a value that is not known, in lower case.
const MISSING: [&str; 8] = ["", "-", "na", "n/a", "#n/a", "nan", "null", "none"];

/// What a spreadsheet calls a row that adds up the others, as [`plain`] writes it.
const TOTALS: [&str; 5] = ["total", "totals", "subtotal", "grandtotal", "sum"];

/// The key and the value of each row. `wanted` has the names of their columns, or numbers from 1.
///
/// The file shows its separator, and its numbers show their decimal mark unless `mark` gives it. A missing value counts as
/// zero. `note` hears of those, and of each title, remark and total that is passed over. Any other row that cannot be read
/// is an error, since a wrong sum would go unnoticed.
pub fn parse(
    bytes: &[u8],
    wanted: [&str; 2],
    mark: Option<char>,
    mut note: impl FnMut(String),
) -> Result<Vec<(i128, Decimal)>, String> {
    let text = decode(bytes);
    let starts =
        SEPARATORS.into_iter().filter_map(|separator| Some((find_start(&text, separator, wanted)?, separator)));
    let ((start, [key, value]), separator) = starts.min_by_key(|((start, _), _)| start.line).ok_or_else(|| {
        format!(
            "no row names the columns `{}` and `{}`, or has numbers in columns of those numbers",
            wanted[0], wanted[1]
        )
    })?;
    let is_header = !is_number(start.cell(key));
    let width = start.cells.len();
    for name in wanted.iter().filter(|_| is_header) {
        if start.cells.iter().filter(|cell| plain(cell) == plain(name)).count() > 1 {
            return Err(start.problem(&format!("two columns are named `{name}`: give the columns by their numbers")));
        }
    }

    let (mut cells, mut header) = (Vec::new(), is_header.then(|| start.cells.clone()));
    let mut rows = rows(&text, separator).peekable();
    while let Some(row) = rows.next() {
        row.check_quotes()?;
        let has_key = is_number(row.cell(key));
        let is_total = !has_key && row.cells.iter().any(|cell| TOTALS.contains(&&*plain(cell)));
        let filled = row.cells.iter().filter(|cell| !cell.is_empty()).count();
        // A row of numbers with another separator is one cell too, but starts with a digit.
        let is_text =
            filled == 1 && !row.text.trim_start_matches(['"', '-']).starts_with(|it: char| it.is_ascii_digit());
        let is_remark = !has_key && !is_number(row.cell(value)) && (is_text || row.text.starts_with("# "));
        let is_title = row.line < start.line && (is_header || !has_key && !is_number(row.cell(value)));
        if header.as_ref() == Some(&row.cells) {
            continue;
        } else if is_title || is_total || is_remark {
            note(format!("line {}, `{}`, is passed over as no row of the table", row.line, row.text));
            header = if is_title && !is_header { Some(row.cells) } else { header };
        } else if rows.peek().is_none() && TOTALS.contains(&&*plain(&row.cells[0])) {
            return Err(row.problem("that has a key, so it may be a row or a total: remove it, or move it up"));
        } else if row.cells.iter().skip(width).any(|extra| !extra.is_empty()) {
            return Err(
                row.problem(&format!("line {} has only {width} columns; is a number's comma not quoted?", start.line))
            );
        } else if row.cells.len() <= key.max(value) {
            return Err(
                row.problem(&format!("that is too few columns, with {:?} as the separator", char::from(separator)))
            );
        } else {
            cells.push((row.line, [key, value].map(|column| row.cell(column).to_owned())));
        }
    }
    read_numbers(&cells, mark, note)
}

/// The header, or with numbered columns the first row of numbers, and the positions of the two columns.
fn find_start<'a>(text: &'a str, separator: u8, wanted: [&str; 2]) -> Option<(Row<'a>, [usize; 2])> {
    let mut candidates = rows(text, separator).take(MAX_PREAMBLE).filter(|row| !row.text.starts_with("# "));
    candidates.find_map(|row| {
        let numbered = wanted.map(|name| name.parse::<usize>().ok()?.checked_sub(1));
        let named =
            |name: &str| row.cells.iter().position(|cell| !plain(name).is_empty() && plain(cell) == plain(name));
        let [key, value] = [numbered[0].or_else(|| named(wanted[0]))?, numbered[1].or_else(|| named(wanted[1]))?];
        let is_start = numbered.contains(&None) || is_number(row.cell(key)) && is_number(row.cell(value));
        is_start.then_some((row, [key, value]))
    })
}

fn read_numbers(
    cells: &[(usize, [String; 2])],
    mark: Option<char>,
    mut note: impl FnMut(String),
) -> Result<Vec<(i128, Decimal)>, String> {
    // The first number that makes sense with only one of the marks settles it.
    let tells = |text: &String| match ['.', ','].map(|mark| Decimal::parse(text, mark).is_some()) {
        [true, false] => Some('.'),
        [false, true] => Some(','),
        _ => None,
    };
    let mark = mark.or_else(|| cells.iter().flat_map(|(_, pair)| pair).find_map(tells));
    let read = |line: usize, text: &str| {
        let number = Decimal::parse(text, mark.unwrap_or('.'));
        if mark.is_none() && number != Decimal::parse(text, ',') {
            return Err(format!("`{text}` in line {line} has two readings: pass --decimal-point or --decimal-comma"));
        }
        let with = mark.map_or(String::new(), |mark| format!(" with `{mark}` as the decimal mark"));
        number.ok_or_else(|| format!("`{text}` in line {line} is not a number{with}"))
    };

    let (mut rows, mut missing) = (Vec::new(), Vec::new());
    for (line, [key, value]) in cells {
        if key.contains(['e', 'E']) && is_number(key) {
            return Err(format!("the key `{key}` in line {line} may have lost digits: save that column as text"));
        }
        let whole = read(*line, key).map_err(|why| format!("the key {why}"))?.in_units_of::<i128>(0);
        let whole = whole.filter(|key| (i128::from(i64::MIN)..=u64::MAX.into()).contains(key));
        let whole = whole.ok_or_else(|| format!("the key `{key}` in line {line} is not a whole number of 64 bits"))?;
        if MISSING.contains(&&*value.to_lowercase()) {
            missing.push(line);
            rows.push((whole, Decimal::default()));
        } else {
            rows.push((whole, read(*line, value).map_err(|why| format!("the value {why}"))?));
        }
    }
    if let Some(first) = missing.first() {
        note(format!("missing values count as zero: {} of them, the first in line {first}", missing.len()));
    }
    Ok(rows)
}

fn is_number(text: &str) -> bool {
    ['.', ','].into_iter().any(|mark| Decimal::parse(text, mark).is_some())
}
