//! The example that groups and sums a CSV file.

#![expect(dead_code, reason = "nothing calls the example's `main`")]

#[path = "../../examples/group_by/main.rs"]
mod example;

use std::collections::BTreeMap;

/// The rows as `key:value`, with the columns `id` and `amount`.
fn parse(file: impl AsRef<[u8]>) -> Result<String, String> {
    parse_with(file, ["id", "amount"], None)
}

fn parse_with(file: impl AsRef<[u8]>, columns: [&str; 2], mark: Option<char>) -> Result<String, String> {
    let rows = example::table::parse(file.as_ref(), columns, mark, |_| {})?;
    Ok(Vec::from_iter(rows.iter().map(|(key, value)| format!("{key}:{value}"))).join(" "))
}

#[test]
fn the_sums_are_the_hosts_to_the_cent() {
    let mut random = fastrand::Rng::with_seed(crate::setups::seed());
    let (mut file, mut expected) = ("id,amount\n".to_owned(), BTreeMap::<i128, i64>::new());
    for _ in 0..3000 {
        // Keys that an `f64` could not tell apart.
        let (key, cents) = (u64::MAX - random.u64(..40) - (random.u64(..3) << 62), random.i64(1..1 << 50));
        file += &format!("{key},{}.{:02}\n", cents / 100, cents % 100);
        *expected.entry(key.into()).or_default() += cents;
    }
    let expected = Vec::from_iter(expected.into_iter().map(|(key, it)| (key, format!("{}.{:02}", it / 100, it % 100))));
    let summarize = |device, file: &str| {
        example::summarize(device, &example::table::parse(file.as_bytes(), ["id", "amount"], None, |_| {}).unwrap())
    };
    for device in &kernel_workspace::devices() {
        assert_eq!(summarize(device, &file).unwrap(), expected, "{device}");
        assert_eq!(
            summarize(device, "id,amount\n3,1\n-5,-0.5\n3,2").unwrap(),
            [(-5, "-0.5".into()), (3, "3.0".into())]
        );
        assert_eq!(summarize(device, "id,amount").unwrap(), []);
        assert!(summarize(device, "id,amount\n-1,1\n18446744073709551615,1").is_err());
        if device.info().is_cpu() {
            let past_64_bits = summarize(device, "id,amount\n1,6e18\n1,6e18").unwrap();
            assert_eq!(past_64_bits, [(1, "12000000000000000000".into())]);
        }
    }
}

#[test]
fn a_table_is_read_as_people_save_it() {
    let files = [
        "id,amount\n7,1234.5\n9,-2",
        "\u{feff}ID,Amount\r\n7,\"1,234.50\"\r\n,\r\n9,(2)\r\nTotal,\"1,232.50\"\r\n",
        "sep=;\nSales, 2024\n\nname;amount;id\nÅsa;1.234,50 €;7\n\"a;\nb\";−2;9\n\nSource: the till\n",
        "id\tamount\t\r'7\t1 234,5\t\rid\tamount\t\r=\"009\"\t2-\r",
        "day,id,amount\n,-,$\n1,7,1234.5\n2,9,-2\nTotal,16,1232.50\nSource: the till",
        "name,id,amount\n\"a\nb\",7,1234.5\nc,9,-2",
        "# id, amount and more\n\" id \"| Amount ($) \n7.0|$1'234.5\n9|-$2e0\n",
    ];
    let utf16 =
        Vec::from_iter("\u{feff}id\tamount\r\n7\t1234.5\r\n9\t-2\r\n".encode_utf16().flat_map(u16::to_le_bytes));
    for file in files.map(str::as_bytes).into_iter().chain([&utf16[..], b"id,caf\xe9,amount\n7,\xe9,1234.5\n9,,-2"]) {
        assert_eq!(parse(file).as_deref(), Ok("7:1234.5 9:-2"), "{}", String::from_utf8_lossy(file));
    }
    for file in ["7;1234,5\n9;-2", "Sales\nkey,value\n7,1234.5\nkey,value\n9,-2"] {
        assert_eq!(parse_with(file, ["1", "2"], None).as_deref(), Ok("7:1234.5 9:-2"), "{file}");
    }
    assert_eq!(parse("id,amount\n7,\n9,N/A").as_deref(), Ok("7:0 9:0"));
    assert_eq!(parse("id;amount\n7;1.234\n9;0,5").as_deref(), Ok("7:1234 9:0.5"));
    assert_eq!(parse_with("7;1.234", ["1", "2"], Some('.')).as_deref(), Ok("7:1.234"));
    assert_eq!(parse_with("key,value\n7,\n9,5", ["1", "2"], None).as_deref(), Ok("7:0 9:5"));
}

#[test]
fn what_could_give_a_wrong_sum_is_refused_with_its_line() {
    for (file, message) in [
        ("id;amount\n7;1.234", "`1.234` in line 2 has two readings"),
        ("id;amount\n7;1.5\n9;2,5", "`2,5` in line 3 is not a number with `.`"),
        ("id,amount\n7,1,234.5", "line 2 is `7,1,234.5`, but line 1 has only 2 columns"),
        ("id,amount\n1.23457E+18,5", "in line 2 may have lost digits"),
        ("id,amount\n18446744073709551616,5", "in line 2 is not a whole number of 64 bits"),
        ("id,amount\n7.5,5", "in line 2 is not a whole number"),
        ("id,amount\n,5", "the key `` in line 2 is not a number"),
        ("id,amount\nA7,5", "the key `A7` in line 2"),
        ("id,amount\n7,5%", "the value `5%` in line 2"),
        ("id,amount\n7,#REF!", "the value `#REF!` in line 2"),
        ("id,amount\n7,1e999", "the value `1e999` in line 2"),
        ("id,amount\n7,5\n9;6", "line 3 is `9;6`, but that is too few columns"),
        ("id,amount,note\n7,5,\"a\n9,6,b", "line 2 is `7,5,\"a`, but a quote in it is not closed"),
        ("id,amount,amount\n7,5,6", "two columns are named `amount`"),
        ("day,id,amount\n1,7,5\nTotal,7,5", "line 3 is called a total, but has a key"),
        ("day,id,amount\n1,7,5\n2,8,1\nSubtotal,8,1\n3,9,2", "line 4 is called a total, but has a key"),
        ("id,amount\n7,5\n-,$", "the key `-` in line 3"),
        ("key,value\n7,5", "the first row is `key,value`"),
        ("\n", "it is empty"),
    ] {
        let error = parse(file).unwrap_err();
        assert!(error.contains(message), "{file}: {error}");
    }
    assert!(parse_with("A7,5\n9,6", ["1", "2"], None).unwrap_err().contains("`A7` in line 1"));
}
