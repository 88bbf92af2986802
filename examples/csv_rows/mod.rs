//! The rows of a CSV file, each with its line. The examples `bfs` and `group_by` share it.

/// A file's text, with plain line ends. It is UTF-8, unless a byte order mark says that it is UTF-16.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

/// A record with at least one cell that is not empty.
pub struct Row<'a> {
    /// The number of its first line, from 1.
    pub line: usize,
    /// Its first line.
    pub text: &'a str,
    /// Without the spaces and quotes around them, and the signs by which a spreadsheet keeps a number as text.
    pub cells: Vec<String>,
    /// Whether a stray quote has taken in the lines after it, which `csv` allows.
    has_open_quote: bool,
}

impl Row<'_> {
    /// A cell, which is empty past the row's end.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    /// An error that shows the row.
    pub fn problem(&self, what: &str) -> String {
        format!("line {} is `{}`, but {what}", self.line, self.text)
    }

    /// Refuses a row that hides the rows after it.
    pub fn check_quotes(&self) -> Result<(), String> {
        if self.has_open_quote { Err(self.problem("a quote in it is not closed")) } else { Ok(()) }
    }
}

/// The rows of what [`decode`] gave. As the separator, a space stands for any run of spaces.
pub fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row<'_>> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    let rows = std::iter::from_fn(move || {
        let start = reader.position().clone();
        if !reader.read_record(&mut record).expect("any text in memory is flexible CSV") {
            return None;
        }
        // The reader's position is before the blank lines that it skips.
        let consumed = &text[start.byte() as usize..reader.position().byte() as usize];
        let whole = consumed.trim_start_matches('\n');
        let is_closed = |cell: &str| whole.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
        let bare = |cell: &str| cell.trim().trim_start_matches('=').trim_matches(['"', '\'']).trim().to_owned();
        Some(Row {
            line: start.line() as usize + consumed.len() - whole.len(),
            text: whole.lines().next().unwrap_or_default().trim(),
            cells: record.iter().map(bare).filter(|cell| separator != b' ' || !cell.is_empty()).collect(),
            has_open_quote: record.iter().any(|cell| cell.contains('\n') && !is_closed(cell)),
        })
    });
    rows.filter(|row| row.cells.iter().any(|cell| !cell.is_empty()))
}

/// A column's name in lower case, with only its letters and digits.
pub fn plain(name: &str) -> String {
    name.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "")
}
