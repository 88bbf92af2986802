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

/// The two cells that are wanted of a row.
struct Cells {
    line: usize,
    key: String,
    value: String,
    /// A spreadsheet's total may have added up the keys too. But `Total` is also a company's name.
    is_called_total: bool,
}

/// The key and the value of each row. `wanted` has the names of their columns, or numbers from 1.
///
/// The file shows its separator, and its numbers show their decimal mark unless `mark` gives it. A missing value counts as
/// zero. `note` hears of those, and of each title, remark, total and row of units that is passed over. Any other row that cannot be read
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
        let ([key, value], first) = (wanted, rows(&text, b',').next());
        first.map_or("it is empty".to_owned(), |row| {
            let problem =
                format!("no row names the columns `{key}` and `{value}`, or has numbers in columns of those numbers");
            format!("{problem}; the first row is `{}`", row.text)
        })
    })?;
    let is_header = !is_number(start.cell(key));
    let width = start.cells.len();
    for name in wanted.iter().filter(|_| is_header) {
        if start.cells.iter().filter(|cell| plain(cell) == plain(name)).count() > 1 {
            return Err(start.problem(&format!("two columns are named `{name}`: give the columns by their numbers")));
        }
    }

    let (mut cells, mut header) = (Vec::new(), is_header.then(|| start.cells.clone()));
    for row in rows(&text, separator) {
        row.check_quotes()?;
        let has_key = is_number(row.cell(key));
        let is_total = !has_key && row.cells.iter().any(|cell| TOTALS.contains(&&*plain(cell)));
        let filled = row.cells.iter().filter(|cell| !cell.is_empty()).count();
        // A row of numbers with another separator is one cell too, but starts with a digit.
        let is_text =
            filled == 1 && !row.text.trim_start_matches(['"', '-']).starts_with(|it: char| it.is_ascii_digit());
        let is_remark = !has_key && !is_number(row.cell(value)) && (is_text || row.text.starts_with("# "));
        let is_title = row.line < start.line && (is_header || !has_key && !is_number(row.cell(value)));
        let is_units = is_header && cells.is_empty() && !row.cells.concat().contains(char::is_numeric);
        if header.as_ref() == Some(&row.cells) {
            continue;
        } else if is_title || is_total || is_remark || is_units {
            note(format!("line {}, `{}`, is passed over as no row of the table", row.line, row.text));
            header = if is_title && !is_header { Some(row.cells) } else { header };
        } else if row.cells.iter().skip(width).any(|extra| !extra.is_empty()) {
            return Err(
                row.problem(&format!("line {} has only {width} columns; is a number's comma not quoted?", start.line))
            );
        } else if row.cells.len() <= key.max(value) {
            return Err(
                row.problem(&format!("that is too few columns, with {:?} as the separator", char::from(separator)))
            );
        } else {
            let [key, value] = [key, value].map(|column| row.cell(column).to_owned());
            cells.push(Cells { line: row.line, key, value, is_called_total: TOTALS.contains(&&*plain(row.cell(0))) });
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
    cells: &[Cells],
    mark: Option<char>,
    mut note: impl FnMut(String),
) -> Result<Vec<(i128, Decimal)>, String> {
    // The first number that makes sense with only one of the marks settles it.
    let tells = |text: &String| match ['.', ','].map(|mark| Decimal::parse(text, mark).is_some()) {
        [true, false] => Some('.'),
        [false, true] => Some(','),
        _ => None,
    };
    let mark = mark.or_else(|| cells.iter().flat_map(|it| [&it.key, &it.value]).find_map(tells));
    let read = |line: usize, text: &str| {
        let number = Decimal::parse(text, mark.unwrap_or('.'));
        if mark.is_none() && number != Decimal::parse(text, ',') {
            return Err(format!("`{text}` in line {line} has two readings: pass --decimal-point or --decimal-comma"));
        }
        let with = mark.map_or(String::new(), |mark| format!(" with `{mark}` as the decimal mark"));
        number.ok_or_else(|| format!("`{text}` in line {line} is not a number{with}"))
    };

    let (mut rows, mut missing) = (Vec::new(), Vec::new());
    for Cells { line, key, value, is_called_total } in cells {
        if *is_called_total {
            if !read(*line, value).is_ok_and(|total| adds_up(&rows, total)) {
                let doubt = "but has a key and is not the sum of two or more rows above it";
                return Err(format!("line {line} is called a total, {doubt}: remove it, or if it is a row, rename it"));
            }
            note(format!("line {line} is passed over as the total of the rows above it"));
            continue;
        }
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

/// Whether `total` is exactly the sum of the values of two or more rows.
fn adds_up(rows: &[(i128, Decimal)], total: Decimal) -> bool {
    let exponent = rows.iter().map(|row| row.1.exponent).fold(total.exponent, i32::min);
    let sum = rows.iter().try_fold(0i128, |sum, row| sum.checked_add(row.1.in_units_of(exponent)?));
    rows.len() > 1 && sum.is_some() && sum == total.in_units_of(exponent)
}

fn is_number(text: &str) -> bool {
    ['.', ','].into_iter().any(|mark| Decimal::parse(text, mark).is_some())
}
