//! Reads a list of edges as people and their programs save it.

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

/// The edges of a file with two whole numbers on each line.
///
/// They are parted by commas, semicolons, bars, tabs or spaces, and may be quoted. Lines of text may come before the
/// first edge, and `#`, `%` or `//` starts a comment. Further columns are ignored; a header such as `id,source,target`
/// says which two to take. Any other line is an error, since a lost edge would go unnoticed. For the same reason
/// `passed_over` is given the number and the text of each line that is taken for a title or an unknown header.
pub fn parse(bytes: &[u8], mut passed_over: impl FnMut(usize, &str)) -> Result<Vec<[u64; 2]>, String> {
    let text = decode(bytes).replace("\r\n", "\n");
    let (mut edges, mut named, mut width) = (Vec::new(), None, None);
    let mut last_comment = "";
    // A Matrix Market file's first row is its size.
    let mut size_row = text.starts_with("%%MatrixMarket");
    for (line, number) in text.split(['\n', '\r']).zip(1..) {
        let (data, comment) = split_comment(line);
        let fields = split_fields(data);
        if fields.is_empty() || std::mem::take(&mut size_row) {
            last_comment = if comment.is_empty() { last_comment } else { comment };
            continue;
        }
        if width.is_none() {
            let numeric = |column: usize| fields.get(column).is_some_and(|field| field.parse::<f64>().is_ok());
            if !named.unwrap_or([0, 1]).into_iter().any(numeric) {
                named = end_columns(&fields).or(named);
                if named.is_none() && fields.len() > 2 && ["", "id", "index"].contains(&plain(&fields[0]).as_str()) {
                    return Err(format!(
                        "line {number} does not say which columns hold an edge's ends; name them `source` and `target`"
                    ));
                }
                if end_columns(&fields).is_none() {
                    passed_over(number, line.trim());
                }
                continue;
            }
            // The header may be a comment.
            let names = split_fields(last_comment);
            named = named.or(end_columns(&names).filter(|_| names.len() == fields.len()));
        }
        let problem = |what: &str| format!("line {number} is `{}`, but {what}", line.trim());
        let [Some(from), Some(to)] = named.unwrap_or([0, 1]).map(|column| node(fields.get(column)?)) else {
            return Err(problem("an edge is two whole numbers from 0 to 2^64 - 1; start a comment with `#`"));
        };
        // A longer row is not an edge with a weight, but a list of neighbours, or a number with a comma in it.
        if fields.len() > *width.get_or_insert(fields.len().max(3)) {
            return Err(problem("the first edge has fewer columns; give each edge a line of its own"));
        }
        edges.push([from, to]);
    }
    if edges.is_empty() {
        return Err("it has no edges: each needs a line with two whole numbers, such as `3,7`".to_owned());
    }
    Ok(edges)
}

/// UTF-8 or UTF-16. Other encodings differ only in text that is ignored.
fn decode(bytes: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
}

/// A line's fields without their quotes, up to the last that is not empty.
fn split_fields(line: &str) -> Vec<String> {
    let bare: String = line.split('"').step_by(2).collect();
    let separator = [';', '|', '\t', ','].into_iter().find(|&mark| bare.trim().contains(mark));
    let separator = separator.or(bare.contains('\t').then_some('\t').filter(|_| !bare.trim().contains(' ')));
    let mut quoted = false;
    let parts = line.split(|letter: char| {
        quoted ^= letter == '"';
        !quoted && separator.map_or(letter.is_whitespace(), |mark| letter == mark)
    });
    let mut fields: Vec<_> = parts.map(|field| field.trim().trim_matches(['"', '\'']).trim().to_owned()).collect();
    fields.retain(|field| separator.is_some() || !field.is_empty());
    while fields.pop_if(|field| field.is_empty()).is_some() {}
    fields
}

/// What comes before a line's comment, and after its mark. A spreadsheet's `#N/A` is a lost value, not a comment.
fn split_comment(line: &str) -> (&str, &str) {
    let is_error = |at: usize| {
        ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"]
            .iter()
            .any(|error| line[at..].starts_with(error))
    };
    let start = ["#", "%", "//"].iter().filter_map(|mark| line.find(mark)).filter(|&at| !is_error(at)).min();
    let (data, comment) = line.split_at(start.unwrap_or(line.len()));
    (data, comment.trim_start_matches(['#', '%', '/']))
}

fn plain(name: &str) -> String {
    name.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "")
}

/// The columns of the two ends, if this header names them.
fn end_columns(header: &[String]) -> Option<[usize; 2]> {
    let column = |name| header.iter().position(|field| plain(field) == name);
    END_NAMES.iter().find_map(|&[from, to]| Some([column(from)?, column(to)?]))
}

/// `7`, or `7.0` or `7e+00` as a table of floats has it. `7.000` may be seven thousand, and `1.23457E+11` has lost
/// digits.
fn node(field: &str) -> Option<u64> {
    if let Some((digits, _)) = field.split_once(['e', 'E']) {
        let exact_below = if digits.len() > 17 { 1e15 } else { 1e6 };
        let whole =
            field.parse::<f64>().ok().filter(|value| value.fract() == 0.0 && (0.0..exact_below).contains(value));
        return whole.map(|value| value as u64);
    }
    [".0", ".00"].iter().find_map(|zeros| field.strip_suffix(zeros)).unwrap_or(field).parse().ok()
}
