//! Reads a list of edges as people and their programs save it.

use super::csv_rows::{Row, decode, plain, rows};

/// A space stands for any run of spaces.
const SEPARATORS: [u8; 5] = *b",;|\t ";

/// How many rows are searched for the first edge.
const MAX_PREAMBLE: usize = 10_000;

/// What headers call the two ends of an edge, in lower case and with only their letters and digits.
const END_NAMES: [[&str; 2]; 7] = [
    ["source", "target"],
    ["source", "destination"],
    ["src", "dst"],
    ["src", "dest"],
    ["from", "to"],
    ["fromnodeid", "tonodeid"],
    ["node1", "node2"],
];

/// A spreadsheet writes these for a lost value. They start no comment.
const LOST_VALUES: [&str; 7] = ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"];

/// The edges of a CSV file with two whole numbers in each row.
///
/// The first edge shows the file's separator: a comma, a semicolon, a bar, a tab or spaces. Lines of text may come
/// before it, and a line that starts with `#`, `%`, `//` or Markdown's fence is a comment. Other columns may hold anything;
/// a header such as `id,source,target` says which two to take. Any other row is an error, since a lost edge would go
/// unnoticed. For the same reason `passed_over` gets the number and the text of each line that is taken for a title.
pub fn parse(bytes: &[u8], mut passed_over: impl FnMut(usize, &str)) -> Result<Vec<[u64; 2]>, String> {
    let text = decode(bytes);
    let candidates = SEPARATORS.into_iter().filter_map(|separator| Some((first_edge(&text, separator)?, separator)));
    let ((first_line, columns), separator) = candidates
        .min_by_key(|((line, columns), _)| (*line, !columns.are_named))
        .ok_or("it has no edges: each needs a line with two whole numbers, such as `3,7`")?;

    let mut edges = Vec::new();
    for row in rows(&text, separator) {
        row.check_quotes()?;
        if columns.is_comment(&row, separator) {
            continue;
        }
        let is_number = |&column: &usize| row.cell(column).parse::<f64>().is_ok();
        if row.line < first_line && !columns.ends.iter().any(is_number) {
            if !columns.are_named && row.cells.len() > 2 && ["", "id", "index"].contains(&&*plain(&row.cells[0])) {
                return Err(row.problem("that does not say where an edge's ends are; name them `source` and `target`"));
            }
            if Columns::named_by(&row, separator).is_none() {
                passed_over(row.line, row.text);
            }
            continue;
        }
        let Some(edge) = columns.edge(&row) else {
            let separator = char::from(separator);
            return Err(row.problem(&format!(
                "an edge is two whole numbers from 0 to 2^64 - 1, with no marks between their thousands, \
                 and this file's separator is {separator:?}"
            )));
        };
        if columns.may_be_shifted(&row) {
            let model = if columns.are_named { "header" } else { "first edge" };
            return Err(row.problem(&format!("the {model} has fewer columns, so it is not clear which are the ends")));
        }
        edges.push(edge);
    }
    // A Matrix Market file's first row is its size.
    edges.drain(..usize::from(text.starts_with("%%MatrixMarket")));
    if edges.is_empty() { Err("its matrix has no entries".to_owned()) } else { Ok(edges) }
}

/// The line of the first edge and its columns, if the file has this separator.
fn first_edge(text: &str, separator: u8) -> Option<(usize, Columns)> {
    let (mut header, mut commented_header) = (None, None::<Columns>);
    for row in rows(text, separator).take(MAX_PREAMBLE) {
        let width = row.cells.len();
        // A comment may say `from` and `to` by chance, so it is a header only if it is as wide as the row.
        let named = header.or(commented_header.filter(|columns| columns.width == width));
        let columns = named.unwrap_or(Columns { ends: [0, 1], width, are_named: false });
        if !columns.is_comment(&row, separator) && columns.edge(&row).is_some() {
            return Some((row.line, columns));
        }
        let latest = if has_comment_mark(&row) { &mut commented_header } else { &mut header };
        *latest = Columns::named_by(&row, separator).or(*latest);
    }
    None
}

/// Where a file's rows hold the ends of an edge.
#[derive(Clone, Copy)]
struct Columns {
    ends: [usize; 2],
    /// How many columns the header has, or without one the first edge.
    width: usize,
    are_named: bool,
}

impl Columns {
    fn named_by(header: &Row<'_>, separator: u8) -> Option<Self> {
        // The mark of `# from to` is a field of its own, but no column.
        let is_lone_mark = separator == b' ' && has_comment_mark(header) && plain(&header.cells[0]).is_empty();
        let names: Vec<_> = header.cells.iter().skip(is_lone_mark.into()).map(|name| plain(name)).collect();
        let column = |wanted| names.iter().position(|name| name == wanted);
        let ends = END_NAMES.iter().find_map(|&[from, to]| Some([column(from)?, column(to)?]))?;
        Some(Self { ends, width: names.len(), are_named: true })
    }

    fn last_end(self) -> usize {
        self.ends[0].max(self.ends[1])
    }

    /// A first column that is no end may start with a mark, as `#ff0000` does, so there only a short row is a comment.
    fn is_comment(self, row: &Row<'_>, separator: u8) -> bool {
        let is_short = || row.cells.iter().skip(self.ends[0].min(self.ends[1])).all(String::is_empty);
        has_comment_mark(row) && (self.ends.contains(&0) || is_short() || Self::named_by(row, separator).is_some())
    }

    fn edge(self, row: &Row<'_>) -> Option<[u64; 2]> {
        let [from, to] = self.ends.map(|column| {
            let field = row.cells.get(column)?;
            let before_comment = field.split_once(" #").filter(|_| column == self.last_end());
            node(before_comment.map_or(field, |(number, _)| number.trim()))
        });
        Some([from?, to?])
    }

    /// Whether the row is too wide in a way that puts its ends in doubt, as a list of neighbours is, or `1,000,7`.
    fn may_be_shifted(self, row: &Row<'_>) -> bool {
        let mut after_ends = row.cells[self.last_end()..].iter().take_while(|field| !field.contains('#')).skip(1);
        row.cells.iter().skip(self.width).any(|extra| !extra.is_empty())
            && (self.last_end() > 1 || after_ends.any(|field| node(field).is_some()))
    }
}

fn has_comment_mark(row: &Row<'_>) -> bool {
    ["#", "%", "//", "```"].iter().any(|mark| row.cell(0).starts_with(mark)) && !LOST_VALUES.contains(&row.cell(0))
}

/// Reads `7`, and `7.0` or `7e+00` as a table of floats has it. It refuses `7.000`, which may be seven thousand, and
/// `1.23457E+11`, which has lost digits.
fn node(field: &str) -> Option<u64> {
    if let Some((digits, _)) = field.split_once(['e', 'E']) {
        let exact_below = if digits.len() > 17 { 1e15 } else { 1e6 };
        let whole =
            field.parse::<f64>().ok().filter(|value| value.fract() == 0.0 && (0.0..exact_below).contains(value));
        return whole.map(|value| value as u64);
    }
    [".0", ".00"].iter().find_map(|zeros| field.strip_suffix(zeros)).unwrap_or(field).parse().ok()
}
